"""What a column's cells look like. Each judgement reads an even sample of them."""

import re
from collections.abc import Sequence
from typing import Any

SAMPLE = 2000
NUMBER = re.compile(r"[-+−]?\d[\d\s.,:/+%eETZ-]*")
"""Also a date, a time or a list of numbers."""
_DATE_WORD = re.compile(
    r"(?i:\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember|s?day|nesday|rsday|urday)?\b"
    r"|(?<![a-z])(?:[ap]m|st|nd|rd|th|at|t|z)\b|(?<=\d)t(?=\d))|\b(?:UTC|[A-Z]{2,3}T)\b"
)
_WORD = re.compile(r"[^\W\d_]")
# Scripts that are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")


def sample[T](cells: Sequence[T]) -> Sequence[T]:
    return cells[:: len(cells) // SAMPLE + 1]


def is_date(cell: Any) -> bool:
    return (
        isinstance(cell, str)
        and bool(re.search(r"\d{4}\D|\D\d{4}|\d[:/]\d", cell))
        and len(cell) < 60
        and not _WORD.search(_DATE_WORD.sub("", cell))
    )


def words(cell: Any) -> int:
    """How many words a cell has. Numbers and dates have none."""
    if not isinstance(cell, str) or is_date(cell):
        return 0
    start = cell[:300]
    return sum(bool(_WORD.search(word)) for word in start.split()) + len(_UNSPACED.findall(start)) // 2


def usual_words(cells: Sequence[Any]) -> int:
    """The median."""
    counts = sorted(map(words, sample(cells)))
    return counts[len(counts) // 2]


def distinct(cells: Sequence[Any]) -> int:
    return len(set(map(str, cells)))


def is_varied(cells: Sequence[Any]) -> bool:
    return 2 * distinct(cells) > len(cells)


def is_prose(cells: Sequence[Any]) -> bool:
    """Phrases that mostly differ, or sentences, which may be repeated."""
    some = sample(cells)
    spaced = sum(words(c) > 1 or (words(c) == 1 and (" " in c.strip() or not c.isascii())) for c in some)
    return 2 * spaced > len(some) and (is_varied(cells) or (usual_words(cells) > 3 and distinct(cells) > 2))


def could_be_classes(cells: Sequence[Any]) -> bool:
    """A few values, which are mostly there and are no dates or measurements."""

    def fits(cell: Any) -> bool:
        if isinstance(cell, float):
            return cell.is_integer()
        if isinstance(cell, str):
            return bool(cell.strip()) and not is_date(cell) and not re.fullmatch(r"0\.\d*[1-9]\d*", cell)
        return isinstance(cell, int | list) and cell != []

    some = sample(cells)
    return 1 < distinct(cells) <= len(cells) / 2 and 2 * sum(map(fits, some)) > len(some)
