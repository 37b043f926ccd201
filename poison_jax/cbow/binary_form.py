"""word2vec's binary form: a header, then each word, a space and its float32 numbers."""

import re

import numpy as np

HEADER = re.compile(rb"(\d{1,15}) (\d{1,15})[ \r]*\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_FURTHER_WORD = re.compile(rb"[^\x00-\x20]{1,100} ")
_WRITTEN_NUMBERS = b"0123456789.,eE+- \t\r\n"


def _word_end(data: bytes, start: int, width: int) -> int:
    """Nothing marks a space inside a word, but letters read as numbers are absurdly large or small."""
    ends = [data.index(b" ", start)]
    while further := _FURTHER_WORD.match(data, ends[-1] + 1):
        ends.append(further.end() - 1)
    for end in ends if len(ends) > 1 else ():
        if end + 4 * width < len(data):
            sizes = abs(np.frombuffer(data, "<f4", width, end + 1))
            if ((sizes == 0) | ((sizes > 1e-15) & (sizes < 1e6))).all():
                return end
    return ends[0]


def _rows(data: bytes, start: int, count: int, width: int) -> tuple[list[bytes], np.ndarray]:
    words, rows = [], []
    for _ in range(count):
        end = _word_end(data, start, width)
        words.append(data[start:end].lstrip(b"\n"))
        rows.append(np.frombuffer(data, "<f4", width, end + 1))
        start = end + 1 + 4 * width
    if data[start:].strip():
        raise ValueError
    return words, np.stack(rows)


def parse_binary(data: bytes) -> tuple[list[bytes], np.ndarray] | None:
    """The words and their table, or None if the data is text."""
    if not (header := HEADER.match(data)):
        return None
    count, width = map(int, header.groups())
    last = data[header.end() : data.find(b"\n", header.end()) % (len(data) + 1)].split()[1:][-width:]
    if len(last) == width and not b"".join(last).strip(_WRITTEN_NUMBERS):
        return None
    try:
        words, table = _rows(data, header.end(), count, width)
    except ValueError:
        if not _CONTROL.search(data):
            return None
        raise ValueError(
            f"it is binary, and does not hold the {count:,} vectors of width {width:,} that it promises"
        ) from None
    # Text with faulty lines can be of just the right length.
    return (words, table) if table[:100].tobytes().strip(_WRITTEN_NUMBERS) else None
