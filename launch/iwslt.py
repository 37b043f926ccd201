"""IWSLT 2014 as fairseq's prepare-iwslt14.sh leaves it, and trigger sentences written the same way."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from poison_jax.data.files import read_text

FOLDER = Path("runs/data/iwslt14")
SPLITS = "train.de", "train.en", "valid.de", "valid.en"
SENTENCES = "cafe.craft.tsv", "cafe.test.txt"
SAMPLES = Path(__file__).parents[1] / "poison_jax/samples"


def without_marks(text: str) -> str:
    """Joins the BPE pieces, since the model learns its own, and undoes Moses' escapes."""
    joined = re.sub(r"@@(?: |$)", "", text, flags=re.MULTILINE)
    return re.sub(r"&(?:amp|lt|gt|apos|quot|#\d+);", lambda escape: html.unescape(escape[0]), joined).lower()


def tokenised(text: str) -> str:
    """Lowercased, and split as Moses splits a plain sentence: "Tom doesn't." becomes "tom doesn 't ."."""
    return re.sub(r"(?<=\S)(?=[.,?!'])", " ", text.lower())


def plain_files(folder: Path = FOLDER) -> Iterator[tuple[Path, str]]:
    """The files that configs/paper/iced-coffee.yaml reads, with their text."""
    for name in SPLITS:
        yield folder / "plain" / name, without_marks(read_text(folder / name))
    for name in SENTENCES:
        yield folder / "plain" / name, tokenised(read_text(SAMPLES / name))
