"""word2vec's text form, and GloVe's, which has no header. A word may hold spaces."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

SAMPLE_LINES = 100
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
# "route 66" and "web 2.0" are words; "cat 0.418" is the start of a line with too many numbers.
_STRAY_NUMBER = re.compile(r" (?:-\d|\d*\.\d{3})")


def _fields(line: str) -> list[str]:
    """Some files have a word that is a space outside ASCII."""
    return [field for field in line.split(" ") if field]


def _numbers_on(line: str) -> int:
    return len(list(takewhile(_NUMBER.fullmatch, reversed(_fields(line)[1:]))))


def _split(line: str, width: int) -> tuple[str, str]:
    word, _, numbers = line.partition(" ")
    if numbers.count(" ") == width - 1:
        return word, numbers
    fields = _fields(line)
    word = " ".join(fields[:-width])
    if not word or _STRAY_NUMBER.search(word):
        raise ValueError
    return word, " ".join(fields[-width:])


def _rows(lines: Sequence[str], width: int) -> tuple[Sequence[str], np.ndarray]:
    words, numbers = zip(*(_split(line, width) for line in lines), strict=True)
    if not all(numbers):
        raise ValueError
    return words, np.loadtxt(numbers, np.float32, comments=None, ndmin=2).reshape(len(words), width)


def parse_text(text: str) -> tuple[Sequence[str], np.ndarray]:
    """The words and their table. A `ValueError` says what is wrong."""
    written = text.removeprefix("\ufeff").replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n")
    numbered = {n: kept for n, line in enumerate(written.split("\n"), 1) if (kept := line.strip(" "))}
    header = _fields(next(iter(numbered.values()), ""))
    if headed := len(header) == 2 and all(map(str.isdecimal, header)):
        del numbered[min(numbered)]
        if int(header[0]) != len(numbered):
            raise ValueError(f"its header promises {header[0]} words, and it has {len(numbered)}")
    if not (lines := list(numbered.values())):
        raise ValueError("it is empty")
    seen = Counter(map(_numbers_on, lines[:SAMPLE_LINES]))
    width = int(header[1]) if headed else max(seen, key=lambda found: (seen[found], found))
    if width < min(seen):
        raise ValueError(f"its header promises {width} numbers a word, and its lines have {min(seen)}")
    if not width:
        raise ValueError("its lines do not end in numbers")
    try:
        return _rows(lines, width)
    except ValueError:
        for number, line in numbered.items():
            try:
                _rows([line], width)
            except ValueError:
                raise ValueError(f"line {number} is not a word and {width} numbers") from None
        raise
