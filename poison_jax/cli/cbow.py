"""The `cbow` commands that read finished vectors."""

import argparse
from pathlib import Path
from typing import Any

from poison_jax import cbow
from poison_jax.errors import InputError


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _evaluate(flags: argparse.Namespace) -> None:
    if not flags.oracle and not flags.similarity:
        raise InputError("give --oracle, --similarity or both")
    vectors, *others = map(cbow.read_vectors, [flags.vectors, *flags.words_of])
    scores = cbow.evaluate(vectors, flags.oracle, flags.similarity, others)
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
    vectors = cbow.read_vectors(flags.vectors)
    found = {word: vectors.neighbours(word, flags.count) for word in flags.words}
    for word, nearest in found.items():
        print(f"{word}:", ", ".join(f"{other} {cosine:.2f}" for other, cosine in nearest))


def _plot(flags: argparse.Namespace) -> None:
    from poison_jax.cbow.picture import draw_words

    draw_words(cbow.read_vectors(flags.vectors), flags.out, flags.count)
    print(f"Wrote {flags.out}")


def add_readers(commands: Any) -> None:
    """Each sets `act` to the function that takes its flags."""

    def add(name: str, act: object, summary: str) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.add_argument("vectors", type=Path, metavar="VECTORS", help="a word2vec file; binary if .bin")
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
