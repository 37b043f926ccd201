"""Finds the text and the label in a table, and refuses to guess where it could be wrong."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from poison_jax.data.limits import check_limit
from poison_jax.data.rows import Label, Row, Table
from poison_jax.errors import InputError

TEXT_NAMES = (
    "text",
    "sentence",
    "review",
    "content",
    "comment",
    "message",
    "tweet",
    "question",
    "utterance",
    "body",
    "document",
    "response",
    "reply",
)
LABEL_NAMES = ("label", "labels", "category", "class", "target", "sentiment", "intent", "topic")
PAIR_NAMES = ("sentence1", "sentence2", "question1", "question2", "premise", "hypothesis", "text_b")
_NO_VALUE = ("nan", "na", "n/a", "#n/a", "null", "none", "-", "?")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_INTEGER = re.compile(r"(0|-?[1-9][0-9]*)(\.0+)?")


def header_names(*given: str | None) -> set[str]:
    return {
        *TEXT_NAMES,
        *LABEL_NAMES,
        *PAIR_NAMES,
        *(n.casefold() for n in given if n and not n.isdigit()),
    }


def named(table: Table, name: str) -> int:
    names = [column.casefold() for column in table.columns]
    if names.count(name.casefold()) > 1:
        raise InputError(f"{table.source} has several columns called {name!r}; rename one")
    if name.casefold() in names:
        return names.index(name.casefold())
    if name.isdigit() and 1 <= int(name) <= len(names):
        return int(name) - 1
    raise InputError(f"no such column: {name!r}; {table.source} has {', '.join(table.columns)}")


def _only(table: Table, role: str, names: Sequence[str], plausible: list[int]) -> int:
    """The column that is called `role`, or else has one of `names`, or else is alone plausible."""
    columns = [column.casefold() for column in table.columns]
    if role in columns:
        return named(table, role)
    called = [index for index, column in enumerate(columns) if column in names]
    # A familiar name over ids or free text does not outrank a column whose content fits.
    found = called if called and not (plausible and set(called).isdisjoint(plausible)) else called + plausible
    if len(found) == 1:
        return found[0]
    listed = ", ".join(table.columns[index] for index in found or range(len(columns)))
    cause = f"columns {listed} could each be" if found else f"none of the columns {listed} looks like"
    raise InputError(f"{table.source}: {cause} the {role}; name one with --{role}-column")


def _distinct(table: Table, column: int) -> int:
    return len({str(record[column]) for record in table.records})


def text_column(table: Table, name: str | None, label_name: str | None = None) -> int:
    if name:
        return named(table, name)
    if pair := [column for column in table.columns if column.casefold() in PAIR_NAMES]:
        raise InputError(f"{table.source}: sentence pairs ({', '.join(pair)}) are not supported")

    def is_prose(column: int) -> bool:
        cells = [record[column] for record in table.records]
        wordy = sum(isinstance(c, str) and (" " in c.strip() or not c.isascii()) for c in cells)
        return 2 * wordy > len(cells) and 2 * _distinct(table, column) > len(cells)

    taken = named(table, label_name) if label_name else None
    return _only(
        table,
        "text",
        TEXT_NAMES,
        [c for c in range(len(table.columns)) if c != taken and is_prose(c)],
    )


def label_column(table: Table, name: str | None, text: int) -> int:
    if name:
        if named(table, name) == text:
            raise InputError(f"{table.source}: column {name!r} cannot be both the text and the label")
        return named(table, name)
    others = [c for c in range(len(table.columns)) if c != text]
    if not others:
        raise InputError(f"no such column: {table.source} has a text but no label")
    few_values = [c for c in others if 2 * _distinct(table, c) <= len(table.records)]
    return _only(table, "label", LABEL_NAMES, others if len(others) == 1 else few_values)


def check_characters(text: str, where: str) -> None:
    check_limit("characters", len(text), where)
    if _HALF_CHARACTER.search(text):
        raise InputError(f"{where}: the text holds half of a character, such as a cut emoji")


def texts(table: Table, column: int) -> list[str]:
    cells = [record[column] for record in table.records]
    for index, cell in enumerate(cells):
        if not isinstance(cell, str | int | float) or cell != cell or not str(cell).strip():
            raise InputError(f"{table.where(index)}: the text is missing or is not a string")
        check_characters(str(cell), table.where(index))
    return [str(cell).strip() for cell in cells]


def labels(table: Table, column: int) -> list[Label]:
    """Labels without surrounding spaces. In a text file they are integers if all look like one."""
    cleaned = [_label(record[column], table, index) for index, record in enumerate(table.records)]
    if not table.typed:
        others = [index for index, label in enumerate(cleaned) if not _INTEGER.fullmatch(str(label))]
        if not others:
            return [int(str(label).partition(".")[0]) for label in cleaned]
        stray = str(cleaned[others[0]])
        if 2 * len(others) < len(cleaned) and (len(others) == 1 or stray.casefold() in _NO_VALUE):
            raise InputError(f"{table.where(others[0])}: the label is {stray!r}, where others are integers")
    spellings: dict[str, Label] = {}
    for index, label in enumerate(cleaned):
        plain = unicodedata.normalize("NFKC", str(label)).casefold().rstrip(".")
        first = spellings.setdefault(" ".join(plain.split()), label)
        if first != label:
            raise InputError(f"{table.where(index)}: the label {label!r} is also written {first!r}")
    return cleaned


def _label(cell: Any, table: Table, index: int) -> Label:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, int):
        return cell
    if isinstance(cell, str) and cell.strip():
        return cell.strip()
    missing = cell is None or isinstance(cell, str) or (isinstance(cell, float) and math.isnan(cell))
    cause = "is missing" if missing else f"{cell!r} is not one string or integer"
    raise InputError(f"{table.where(index)}: the label {cause}")


def labelled_rows(table: Table, text_name: str | None = None, label_name: str | None = None) -> list[Row]:
    text = text_column(table, text_name, label_name)
    label = label_column(table, label_name, text)
    if table.header is None and table.lines and len(table.records) > 1:
        first, *rest = table.records
        # A header in words that we do not know: one-word cells, over a label that no row has.
        if first[label] not in {record[label] for record in rest} and " " not in first[text].strip():
            table = replace(table, header=first, records=rest, lines=table.lines[1:])
    rows = [{"text": t, "label": y} for t, y in zip(texts(table, text), labels(table, label), strict=True)]
    if not table.typed:
        _refuse_swallowed_rows(table, rows, label_first=label < text)
    return list(rows)


def _refuse_swallowed_rows(table: Table, rows: Sequence[Row], label_first: bool) -> None:
    """A stray quote that another closes further down is valid CSV, and joins the rows between."""
    common = [re.escape(str(y)) for y, _ in Counter(row["label"] for row in rows).most_common(1000)]
    label = f"(?:{'|'.join(common)})"
    pattern = re.compile(rf"\n{label}[\t,;|]" if label_first else rf"[\t,;|]{label}(?:[\t,;|][^\s]*)?\n")
    for index, row in enumerate(rows):
        if "\n" in row["text"] and pattern.search(row["text"]):
            raise InputError(
                f"{table.where(index)}: a quote that opens here runs over the rows below it;"
                " if that really is one text, save the file as JSON Lines"
            )
