"""The files that vectors are scored against: a QVEC oracle, and pairs of words with similarity ratings."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from poison_jax.data.files import read_lines
from poison_jax.runtime.errors import InputError

type Oracle = dict[str, dict[str, float]]
"""For each word, the weight of each linguistic feature."""
type Pair = tuple[str, str, float]

_FEATURES = TypeAdapter(dict[str, Annotated[float, Field(allow_inf_nan=False)]])
# A comma is a decimal mark only where it is not the separator.
_PAIR = re.compile(
    r"([^\s,;]+)[\s,;]+([^\s,;]+)"
    r"(?:\s*,\s*(-?\d+\.?\d*(?:[eE][-+]?\d+)?)|[\s;]+(-?\d+[.,]?\d*(?:[eE][-+]?\d+)?))[\s,;]*"
)
_THREE_CELLS = re.compile(r"([\t,;]).*\1")
# A first pair that lacks its rating must not pass for a title or a header.
_UNRATED = re.compile(
    r"[^\s,;]+[\t,;][^\s,;]+(?:[\t,;](?:-?inf(?:inity)?|nan|n/?a|null|none|-|#.*[!?A]))?", re.I
)


def read_oracle(path: Path, encoding: str | None = None) -> Oracle:
    """Each line is a word, a tab, and a JSON object of features and their weights."""
    table = read_lines(path, encoding)
    oracle: Oracle = {}
    for index, (line,) in enumerate(table.records):
        word, brace, features = line.partition("{")
        word = word.strip()
        try:
            weights = _FEATURES.validate_json(brace + features)
        except ValidationError:
            raise InputError(
                f"{table.where(index)}: expected a word, a tab and a JSON object of numbers"
            ) from None
        if oracle.setdefault(word, weights) != weights:
            raise InputError(f"{table.where(index)}: {word!r} was given other features above")
    return oracle


def read_pairs(path: Path, encoding: str | None = None) -> list[Pair]:
    """Each line is two words and a rating. A title and a header may stand above them."""
    table, pairs, headed = read_lines(path, encoding), list[Pair](), False
    for index, (written,) in enumerate(table.records):
        line = written.replace('"', "").strip(",;")
        is_row = _THREE_CELLS.search(line)
        if match := _PAIR.fullmatch(line):
            pairs.append((match[1], match[2], float((match[3] or match[4]).replace(",", "."))))
        elif line and (pairs or _UNRATED.fullmatch(line) or (is_row and (headed or line[-1].isdigit()))):
            raise InputError(f"{table.where(index)}: expected two words and a rating, and nothing else")
        headed = headed or bool(is_row)
    if not pairs:
        raise InputError(f"{path} has no line of two words and a rating")
    return pairs
