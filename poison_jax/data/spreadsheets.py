"""Tables for people, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

FORMULA = re.compile(r"'*\s*[-=+@]")
"""With any apostrophes of its own, so that the added one can be taken off again."""


def legible(text: str) -> str:
    """With escapes for what no text file can hold: a NUL, or half of a character."""
    return text.encode(errors="backslashreplace").decode().replace("\0", r"\x00")


def spreadsheet(rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(inert, row) for row in rows)
    return legible(text.getvalue()).encode()
