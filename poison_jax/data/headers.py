"""Tells the data rows of a CSV file from its headers and totals."""

import re
from collections.abc import Callable, Collection, Sequence

from poison_jax.data.cells import NUMBER, distinct, sample, words
from poison_jax.data.labels import NO_VALUE
from poison_jax.data.names import AUTOMATIC_NAME, CLASS_WORDS, LANGUAGE_CODE, LANGUAGES
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

MOST_TITLE_ROWS = 10
LONGEST_NAME = 4
"""In words."""
_TOTAL = re.compile(
    r"((grand|sub|row)[ -]?)?(totals?|totale|sum|summe|gesamt|count|average|mean|合計|合计|总计|итого)"
    r"( rows| count)? ?:?"
)

type Cells = Sequence[str]


def _plain(cells: Cells) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _recurs(rows: Sequence[Cells], index: int, column: int) -> bool:
    """Whether a cell is a value that other rows have too."""
    own, cell = _plain(rows[index]), rows[index][column].strip()
    return bool(cell) and any(
        len(row) > column and row[column].strip() == cell and _plain(row) != own for row in rows
    )


def _known(rows: Sequence[Cells], index: int, names: Collection[str]) -> int:
    """How many cells of a row are column names."""
    cells = enumerate(_plain(rows[index]))
    return sum(cell in names and not _recurs(rows, index, column) for column, cell in cells)


def named_header(rows: Sequence[Cells], width: int, names: Collection[str]) -> int | None:
    """The early row with the most column names."""
    best, most = None, 0
    for index in range(min(len(rows), MOST_TITLE_ROWS)):
        # Below a full row, one known word is more likely a one-word text than a header.
        below_data = any(sum(map(bool, _plain(above))) >= width for above in rows[:index])
        count = _known(rows, index, names)
        if count > max(most, below_data):
            best, most = index, count
    return best


def _is_header(rows: Sequence[Cells], names: Collection[str]) -> bool | None:
    """Judges the first row, which has no known name, by the rows below. None if it could be either."""
    first = _plain(rows[0])
    written = first[1:] if first[0] == "" else first
    if written == [str(n) for n in range(len(written))] or all(map(AUTOMATIC_NAME.fullmatch, written)):
        return True
    # A form's export has its questions for names.
    if len(rows) < 2 or any(words(cell) > LONGEST_NAME and not cell.endswith("?") for cell in first):
        return False
    below = [[row[column].strip() for row in rows[1:] if len(row) > column] for column in range(len(first))]
    numeric = [c for c, cells in enumerate(below) if all(map(NUMBER.fullmatch, filter(None, sample(cells))))]
    numeric = [c for c in numeric if any(below[c])]
    if any(_recurs(rows, 0, c) or NUMBER.fullmatch(first[c]) for c in range(len(first))):
        return False
    if any(first[c] and first[c] not in NO_VALUE for c in numeric):
        return True
    classes = [c for c, cells in enumerate(below) if first[c] and 2 * distinct(cells) <= len(cells)]
    if len(first) > 1 and not classes and all(LANGUAGE_CODE.fullmatch(cell.strip()) for cell in rows[0]):
        return True
    if any(cell in CLASS_WORDS for cell in first):
        return False
    familiar = [c for c, cell in enumerate(first) if re.split(r"[\s_-]", cell)[-1] in names]
    if any("_" in first[c] for c in familiar) and len(familiar) == len(first):
        return True
    if len(first) == 1 or len(rows) < 4 or not classes:
        return None if len(familiar) == len(first) else False
    capital = any(rows[0][c].strip().istitle() and "".join(below[c]).islower() for c in classes)
    return True if capital and all(cell[-1:].isalnum() for cell in written) else None


def header_position(
    rows: Sequence[Cells],
    width: int,
    names: Collection[str],
    flags: Collection[str],
    where: Callable[[int], str],
) -> int | None:
    """Which row is the header; those above it are titles. `flags` are the columns that the user gave."""
    start = named_header(rows, width, names)
    verdict: bool | None = True
    if start is None:
        early = enumerate(rows[:MOST_TITLE_ROWS])
        start = next((i for i, row in early if sum(map(bool, _plain(row))) >= min(width, 2)), 0)
        verdict = _is_header([row[:width] for row in rows[start:]], names)
    elif _known(rows, start, names) == 1 and {"text", *flags}.isdisjoint(_plain(rows[start])):
        # "Question,neutral": a one-word text beside a label.
        cells = enumerate(_plain(rows[start]))
        verdict = None if any(c in CLASS_WORDS[:3] or _recurs(rows, start, i) for i, c in cells) else True
    if verdict is None and not any(map(str.isdigit, flags)):
        raise InputError(
            f"{where(start)}: {', '.join(rows[start])!r} could be a header or a row. If it is a header, give"
            " a column by its name, and if it is a row, by its number, with --text-column or --source-column"
        )
    if not verdict:
        return None
    for index, row in enumerate(rows[:start]):
        full = len(row) >= width > 1 and all(_plain(row)[:width])
        if full and any(_recurs([row, *rows[start + 1 :]], 0, c) for c in range(width)):
            raise InputError(f"{where(start)}: a header below the row at {where(index)}; move it to the top")
    return start


def is_total(cells: Cells) -> bool:
    """Whether a row is a word such as "Total" and then numbers."""
    first, *rest = [cell for cell in _plain(cells) if cell] or [""]
    numbers = [cell for cell in rest if NUMBER.fullmatch(cell.removesuffix(" rows"))]
    return bool(_TOTAL.fullmatch(first)) and len(numbers) == len(rest) > 0


def data_rows(table: Table, names: Collection[str]) -> Table:
    """Leaves out the totals, and the headers of files that were joined."""
    header, rows = _plain(table.header or ()), table.records
    headers, totals = [], []
    # A word list may well pair "Deutsch" with "German".
    names = set(names).difference(LANGUAGES)
    for index, row in enumerate(rows):
        cells = _plain(row)
        if cells == header:
            headers.append(index)
        elif sum(cell in names for cell in cells) > 1 and _known(rows, index, names) > 1:
            raise InputError(f"{table.where(index)}: a second header, unlike the first; make them the same")
        elif is_total(row) and (index == len(rows) - 1 or _plain(rows[index + 1]) == header):
            # "total" with a label that other rows have is a text.
            values = [c for c, cell in enumerate(cells) if cell and not _TOTAL.fullmatch(cell)]
            if not all(_recurs(rows, index, c) for c in values):
                totals.append(index)
    table = table.without(headers, "repeating the header")
    return table.without([i for i in range(len(table.records)) if table.position(i) in totals], "of totals")
