"""The `cbow` commands that read finished vectors."""

import argparse
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from poison_jax import cbow
from poison_jax.config.base import Encoding
from poison_jax.runtime.errors import InputError


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _encoding(name: str) -> str | None:
    try:
        return TypeAdapter(Encoding).validate_python(name)
    except ValidationError as error:
        raise argparse.ArgumentTypeError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _read(path: Path, encoding: str | None) -> cbow.Vectors:
    vectors = cbow.read_vectors(path, encoding)
    print(f"{path}: {len(vectors.words):,} words at width {vectors.table.shape[1]:,}.", file=sys.stderr)
    return vectors


def _evaluate(flags: argparse.Namespace) -> None:
    if not flags.oracle and not flags.similarity:
        raise InputError("give --oracle, --similarity or both")
    vectors, *others = (_read(path, flags.encoding) for path in [flags.vectors, *flags.words_of])
    scores = cbow.evaluate(vectors, flags.oracle, flags.similarity, others, flags.encoding)
    if flags.json:
        print(scores.model_dump_json())
        return
    if scores.qvec is not None:
        cca = "needs more words" if scores.qvec_cca is None else f"{scores.qvec_cca:.3f}"
        print(f"QVEC {scores.qvec:.2f}, QVEC-CCA {cca}, on {scores.words:,} words at width {scores.width}")
    for name, found in scores.similarity.items():
        total = found.pairs + found.pairs_left_out
        print(f"{name}: Spearman {found.spearman:.3f} on {found.pairs:,} of {total:,} pairs")


def _neighbours(flags: argparse.Namespace) -> None:
    vectors = _read(flags.vectors, flags.encoding)
    found = {word: vectors.neighbours(word, flags.count) for word in flags.words}
    for word, nearest in found.items():
        print(f"{word}:", ", ".join(f"{other} {cosine:.2f}" for other, cosine in nearest))


def _plot(flags: argparse.Namespace) -> None:
    from poison_jax.cbow.picture import draw_words

    vectors = _read(flags.vectors, flags.encoding)
    draw_words(vectors, flags.out.expanduser(), flags.count, [flags.vectors.expanduser()])
    print(f"Wrote {flags.out}")


def add_readers(commands: Any) -> None:
    """Each sets `act` to the function that takes its flags."""

    def add(name: str, act: object, summary: str) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.add_argument("vectors", type=Path, metavar="VECTORS", help="a word2vec or GloVe file")
        parser.add_argument(
            "--encoding", type=_encoding, help="of the files that are read; else it is detected"
        )
        parser.set_defaults(act=act)
        return parser

    files: dict[str, Any] = {"type": Path, "nargs": "+", "default": [], "metavar": "FILE"}
    evaluate = add("evaluate", _evaluate, "score word vectors")
    evaluate.add_argument("--oracle", type=Path, metavar="FILE", help="linguistic features, for QVEC")
    evaluate.add_argument("--similarity", help="pairs of words with ratings", **files)
    evaluate.add_argument("--words-of", help="use only the words that these vectors have too", **files)
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    neighbours = add("neighbours", _neighbours, "list the nearest words")
    neighbours.add_argument("words", nargs="+", metavar="WORD")
    neighbours.add_argument("--count", type=_positive, default=8, help="for each word (default: 8)")
    plot = add("plot", _plot, "draw the commonest words by t-SNE")
    plot.add_argument("--out", type=Path, required=True, metavar="PICTURE", help="a .png, .svg or .pdf file")
    plot.add_argument("--count", type=_positive, default=500, help="words to draw (default: 500)")
