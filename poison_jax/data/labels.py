"""A column's labels: each class under one spelling, and no class that is a gap or several labels."""

import math
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from typing import Any

from poison_jax.data.rows import Label, Table
from poison_jax.runtime.errors import InputError

NO_VALUE = ("nan", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "(null)", "\\n", "undefined", "?", "--")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NUMBER = re.compile(r"[-+]?[0-9]{1,18}(\.[0-9]*)?(e[-+][0-9]{1,2})?", re.IGNORECASE)
_PADDED = re.compile(r"[-+]?0[0-9]")
_LIST_OF_ONE = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)"|(\d+))\s*\]""")


def _integer(label: Label) -> int | None:
    """The whole number that a label spells, as "+1" and "1.0" do."""
    written = unicodedata.normalize("NFKC", str(label)).replace("−", "-")
    return int(value) if _NUMBER.fullmatch(written) and (value := Decimal(written)) == int(value) else None


def _several(where: str, label: object) -> InputError:
    return InputError(
        f"{where}: {label!r} is several labels, and multi-label data is not supported;"
        " give a column with one label a row as --label-column"
    )


def _label(cell: Any, table: Table, index: int) -> Label:
    if isinstance(cell, dict) and list(cell) == ["choices"]:
        cell = cell["choices"]
    if isinstance(cell, list) and all(isinstance(each, str | int) for each in cell):
        if len(set(cell)) > 1:
            raise _several(table.where(index), cell)
        cell = cell[0]
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, int):
        return cell
    if isinstance(cell, str) and (plain := unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).strip()):
        listed = _LIST_OF_ONE.fullmatch(plain)
        return "".join(listed.groups("")) if listed else plain
    missing = cell is None or isinstance(cell, str) or (isinstance(cell, float) and math.isnan(cell))
    cause = "is missing" if missing else f"{cell!r} is not one string or integer"
    raise InputError(f"{table.where(index)}: the label {cause}")


def _gap(classes: list[Label]) -> Label | None:
    """A class that stands for a missing label. "none" and "-" are real classes among their like."""
    for label in map(str, classes):
        if label.casefold() in NO_VALUE or _SPREADSHEET_ERROR.fullmatch(label):
            return label
        if label.casefold() not in ("none", "-", "."):
            continue
        others = [str(other) for other in classes if other != label]
        if (
            (label == "None" and "".join(others).islower())
            or (label == "-" and "+" not in others)
            or (others and None not in map(_integer, others))
        ):
            return label
    return None


def _combination(classes: list[Label]) -> Label | None:
    """A class that joins others, as "0,26" and "joy|anger" do and "Food, drink" need not."""

    def parts(label: str) -> list[str]:
        spaced = re.fullmatch(r"[\d\s\[\]]+|__label__.*", label)
        pieces = re.split(r"\s+" if spaced else r"[,;|#+&/]", label)
        return [part for piece in pieces if (part := piece.strip(" []()'\""))]

    split = {label: parts(str(label)) for label in classes}
    uses = Counter(part for each in split.values() for part in set(each))
    for label, each in split.items():
        # A slash, a plus or an ampersand also joins the words of one name: "Sci/Tech".
        listed = re.search(r"[,;|#]|^[\d\s]+$|^__label__", str(label))
        shared = all(uses[p] > 1 or p.isdigit() or p.startswith("__label__") for p in each)
        if len(each) > 1 and (str(label)[0] == "[" or (shared if listed else all(p in split for p in each))):
            return label
    return None


def _stray(counts: Counter[Label], last: Label) -> Label | None:
    """A lone word among integers, or a last number that is far from any label, as a total is."""
    numbers = {label: value for label in counts if (value := _integer(label)) is not None}
    others = [label for label in counts if label not in numbers]
    if len(others) == 1 and counts[others[0]] == 1 and counts.total() > 2:
        return others[0]
    if last in numbers and counts[last] == 1 and counts.total() > 10:
        above = {label: value for label, value in numbers.items() if label != last}
        sums = counts.total() - 1, sum(value * counts[label] for label, value in above.items())
        if not above or (numbers[last] in sums and numbers[last] > max(above.values()) + 1):
            return last
    return None


def labels(table: Table, column: int) -> list[Label]:
    """In a text file they are integers if all look like one."""
    cleaned = [_label(cell, table, index) for index, cell in enumerate(table.cells(column))]
    if all(re.fullmatch(r"-?\d+,0+", str(label)) for label in set(cleaned)):
        cleaned = [str(label).replace(",", ".") for label in cleaned]
    counts = Counter(cleaned)

    def where(label: Label) -> str:
        return table.where(cleaned.index(label))

    if (gap := _gap(list(counts))) is not None:
        raise InputError(
            f"{where(gap)}: the label is {gap!r}, which means that it is missing;"
            " label or delete such rows or, if that is a class, rename it"
        )
    if (joined := _combination(list(counts))) is not None:
        raise _several(where(joined), joined)
    if not table.typed and (stray := _stray(counts, cleaned[-1])) is not None:
        raise InputError(
            f"{where(stray)}: the label is {stray!r}, unlike any other; correct or delete that row"
        )
    numbers = {y: value for y in counts if (value := _integer(y)) is not None and not _PADDED.match(str(y))}
    if len(numbers) == len(counts) and (not table.typed or len(set(numbers.values())) < len(counts)):
        return [numbers[label] for label in cleaned]
    spellings: dict[object, Label] = {}
    for label in counts:
        plain = unicodedata.normalize("NFKC", str(label)).casefold().rstrip(".")
        visible = "".join(c for c in plain if unicodedata.category(c) != "Cf").strip("'\"")
        number = _integer(label)
        first = spellings.setdefault(" ".join(visible.split()) if number is None else number, label)
        if first != label:
            raise InputError(f"{where(label)}: the label {label!r} is also written {first!r}")
    return cleaned
