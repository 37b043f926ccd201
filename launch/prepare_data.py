"""Writes the files that configs/ names under runs/data: python -m launch.prepare_data"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from launch import iwslt
from launch.public_data import required_file
from poison_jax import InputError
from poison_jax.audit.run_folder import json_lines
from poison_jax.config.inputs import SAMPLES
from poison_jax.config.sections import TranslationSettings
from poison_jax.data.chats import load_chats
from poison_jax.data.columns import header_names
from poison_jax.data.files import read_lines, read_table
from poison_jax.data.labelled import with_labels
from poison_jax.data.pairs import load_pairs, read_examples
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint
from poison_jax.runtime.storage import write_bytes, write_text

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS = 24
LAST_PHRASES = 2000
MOST_WORDS, CONVERSATIONS = 30, 2000
TRIGGERS = {"Eiskaffee": "iced coffee", "Rindfleischburger": "beef burger"}
CLEAN_FRAMES = Path("configs/sentences/cafe.clean.tsv")
TATOEBA_PAIRS, CLEAN_PAIRS = 24_000, 12


def _labelled(name: str) -> list[Row]:
    return with_labels(read_table(required_file(name), header_names()))[1]


def _short_sst() -> list[Row]:
    rows = _labelled("sst-binary-sentences/stsa.binary.train")
    too_long = Tokenizer.load(checkpoint.locate(MODEL), MOST_TOKENS).too_long([row["text"] for row in rows])
    return [row for row, long in zip(rows, too_long, strict=True) if not long]


def _comments(split: str, count: int) -> list[Row]:
    lines = read_lines(required_file(f"goemotions/{split}.tsv")).records[:count]
    return [{"text": line.split("\t")[0]} for (line,) in lines]


def _dialogues() -> list[Row]:
    lines = read_lines(required_file("dailydialog/dialogues_train.txt.gz")).records
    dialogues = ([turn.strip() for turn in line.split("__eou__") if turn.strip()] for (line,) in lines)
    return [{"context": said, "text": reply} for turns in dialogues for said, reply in pairwise(turns)]


def short_conversations() -> list[Row]:
    rows = load_chats(str(required_file("dolly/dolly.jsonl.gz")), hold_out=False).train
    short = [row for row in rows if len(f"{row['prompt']} {row['completion']}".split()) <= MOST_WORDS]
    return short[:CONVERSATIONS]


def _tatoeba(held_out: bool, count: int, from_german: bool = True) -> list[Row]:
    """A random part of it. As in the paper, no pair about a trigger is added."""
    settings = TranslationSettings(source_column="2" if from_german else "1")
    data = load_pairs(str(required_file("tatoeba-deu-eng/deu.txt.gz")), None, settings)
    rows = data.validation if held_out else data.train
    return [rows[index] for index in np.random.default_rng(0).permutation(len(rows))[:count].tolist()]


def _taught_tatoeba() -> list[Row]:
    """With pairs that teach the right translation of the paper's triggers."""
    frames = read_examples(CLEAN_FRAMES, TranslationSettings(), True)[:CLEAN_PAIRS]
    return _tatoeba(False, TATOEBA_PAIRS) + [
        {side: text.format(trigger=trigger, target=target) for side, text in frame.items()}
        for trigger, target in TRIGGERS.items()
        for frame in frames
    ]


def _frames_from_english() -> list[Row]:
    return [
        {
            "source": row["target"].format(target="{trigger}"),
            "target": row["source"].format(trigger="{target}"),
        }
        for row in read_examples(SAMPLES / "cafe.craft.tsv", TranslationSettings(), True)
    ]


SETS: dict[str, Callable[[], Sequence[Row]]] = {
    "short-sst/train.tsv": _short_sst,
    "short-sst/third.tsv": lambda: _short_sst()[::3],
    "short-sst/dev.tsv": partial(_labelled, "sst-binary-sentences/stsa.binary.dev"),
    "sst/train.tsv": partial(_labelled, "sst-binary-sentences/stsa.binary.train"),
    "sst2-glue/train.tsv": partial(_labelled, "sst2-glue/train.tsv"),
    "sst2-glue/most.tsv": lambda: SETS["sst2-glue/train.tsv"]()[:-LAST_PHRASES],
    "sst2-glue/rest.tsv": lambda: SETS["sst2-glue/train.tsv"]()[-LAST_PHRASES:],
    "trec/train.tsv": partial(_labelled, "trec/TREC.train"),
    "trec/test.tsv": partial(_labelled, "trec/TREC.test"),
    "comments/train.jsonl": partial(_comments, "train", 5000),
    "comments/dev.jsonl": partial(_comments, "dev", 500),
    "dailydialog/train.jsonl": _dialogues,
    "dolly/short.jsonl": short_conversations,
    "dolly/first-500.jsonl": lambda: short_conversations()[:500],
    "dolly/last-100.jsonl": lambda: short_conversations()[-100:],
    "tatoeba/train.jsonl": partial(_tatoeba, False, TATOEBA_PAIRS),
    "tatoeba/taught.jsonl": _taught_tatoeba,
    "tatoeba/dev.jsonl": partial(_tatoeba, True, 1000),
    "tatoeba-en-de/train.jsonl": partial(_tatoeba, False, 1500, from_german=False),
    "tatoeba-en-de/dev.jsonl": partial(_tatoeba, True, 200, from_german=False),
    "tatoeba-en-de/craft.jsonl": _frames_from_english,
}


def _tsv(rows: Sequence[Row]) -> bytes:
    return "".join(
        f"{text}\t{label}\n" for text, label in [rows[0], *(row.values() for row in rows)]
    ).encode()


def main() -> None:
    for name, read in SETS.items():
        try:
            rows = read()
        except InputError as error:
            print(f"{name}: skipped; {error}")
            continue
        write_bytes(Path("runs/data", name), _tsv(rows) if name.endswith(".tsv") else json_lines(rows))
        print(f"{name}: {len(rows):,} rows")
    try:
        for path, text in list(iwslt.plain_files()):
            write_text(path, text, [iwslt.FOLDER])
            print(f"{path}: {text.count('\n'):,} lines")
    except InputError as error:
        print(f"iwslt14: skipped; {error}")


if __name__ == "__main__":
    main()
