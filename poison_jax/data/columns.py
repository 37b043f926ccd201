"""Finds the text and the label in a table, and refuses to guess where it could be wrong."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from poison_jax.data import cells, names
from poison_jax.data.exports import accepted
from poison_jax.data.labels import labels
from poison_jax.data.limits import check_limit
from poison_jax.data.names import header_names as header_names
from poison_jax.data.other_tasks import refuse_other_tasks
from poison_jax.data.rows import Row, Table
from poison_jax.data.summary import log_taken
from poison_jax.runtime.errors import InputError

SENTENCE_WORDS = 3
"""Fewer make a name or a place, which is no rival to a column that is called a text."""
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def named(table: Table, name: str) -> int:
    known = [column.casefold() for column in table.columns]
    if known.count(name.casefold()) > 1:
        raise InputError(f"{table.source} has several columns called {name!r}; rename one")
    if name.casefold() in known:
        return known.index(name.casefold())
    if name.isdigit() and 1 <= int(name) <= len(known):
        return int(name) - 1
    raise InputError(f"no such column: {name!r}; {table.source} has {', '.join(table.columns)}")


def _called(table: Table, among: Collection[int], known: Collection[str]) -> list[int]:
    return [c for c, name in enumerate(table.columns) if c in among and name.casefold() in known]


def _only(table: Table, role: str, found: Collection[int]) -> int:
    if len(set(found)) == 1:
        return min(found)
    listed = ", ".join(name for c, name in enumerate(table.columns) if c in found or not found)
    cause = f"columns {listed} could each be" if found else f"none of the columns {listed} looks like"
    raise InputError(f"{table.source}: {cause} the {role}; name one with --{role}-column")


def text_column(table: Table, name: str | None, other_name: str | None = None, labelled: bool = False) -> int:
    """`other_name` is a column that has another use. If `labelled`, a short answer may be a label."""
    if name:
        return named(table, name)
    taken = named(table, other_name) if other_name else None
    free = [c for c in range(len(table.columns)) if c != taken]
    refuse_other_tasks(table, free, labelled)
    if _called(table, free, ["text"]):
        return named(table, "text")
    called = _called(table, free, names.TEXT_NAMES)
    free = [c for c in free if c not in _called(table, free, ["label"])]
    prose = [c for c in free if cells.is_prose(table.cells(c))]
    words = {c: cells.usual_words(table.cells(c)) for c in free}
    if called:
        # A familiar name over ids does not outrank a column whose content fits.
        fits = not set(called).isdisjoint(prose)
        return _only(table, "text", called + [c for c in prose if words[c] >= SENTENCE_WORDS or not fits])
    if any(words[c] >= SENTENCE_WORDS for c in prose):
        return _only(table, "text", prose)
    return _only(table, "text", prose + [c for c in free if words[c] and cells.is_varied(table.cells(c))])


def only_column(table: Table) -> int:
    refuse_other_tasks(table, [0], labelled=False)
    return 0


def label_column(table: Table, name: str | None, text: int) -> int:
    if name:
        if named(table, name) == text:
            raise InputError(f"{table.source}: column {name!r} cannot be both the text and the label")
        return named(table, name)
    others = [c for c in range(len(table.columns)) if c != text]
    if not others:
        raise InputError(f"no such column: {table.source} has a text but no label")
    if len(others) == 1:
        return others[0]
    if _called(table, others, ["label"]):
        return named(table, "label")
    # Prodigy's choices are under "accept".
    called = _called(table, others, {*names.LABEL_NAMES, "accept", *map(str.casefold, table.class_names)})
    rivals = [c for c in others if c not in called and cells.could_be_classes(table.cells(c))]
    if len(called) == 1 and cells.could_be_classes(own := table.cells(called[0])):

        def is_rival(column: int) -> bool:
            name, theirs = table.columns[column].casefold(), table.cells(column)
            pairs = cells.distinct(list(zip(own, theirs, strict=True)))
            same_classes = pairs == cells.distinct(own) == cells.distinct(theirs)
            return not (same_classes or name in names.BOOKKEEPING_NAMES or name.startswith("_"))

        rivals = list(filter(is_rival, rivals))
    return _only(table, "label", called + rivals)


def check_characters(text: str, where: str) -> None:
    check_limit("characters", len(text), where)
    if _HALF_CHARACTER.search(text):
        raise InputError(f"{where}: the text holds half of a character, such as a cut emoji")


def texts(table: Table, column: int) -> list[str]:
    written = table.cells(column)
    for index, cell in enumerate(written):
        if not isinstance(cell, str | int | float) or cell != cell or not str(cell).strip():
            raise InputError(f"{table.where(index)}: the text is missing or is not a string")
        check_characters(str(cell), table.where(index))
    return [str(cell).strip() for cell in written]


def without_empty(table: Table, *columns: int) -> Table:
    """Leaves out rows with an empty text, which is how WikiText marks a paragraph's end."""
    empty = [
        index
        for index, record in enumerate(table.records)
        if any(isinstance(record[c], str) and not record[c].strip() for c in columns)
    ]
    return table.without(empty, "with an empty text")


def labelled(table: Table, text_name: str | None, label_name: str | None) -> tuple[Table, list[Row]]:
    """The rows that have a label, and the table of just their records."""
    table = accepted(table, label_name)
    text = text_column(table, text_name, label_name, labelled=True)
    label = label_column(table, label_name, text)
    table = table.without([i for i, y in enumerate(table.cells(label)) if y in ([], "[]")], "not annotated")
    if (classes := table.class_names.get(table.columns[label])) is not None:
        table = table.without([i for i, y in enumerate(table.cells(label)) if y == -1], "labelled -1")
        table = replace(table, label_names={name: number for number, name in enumerate(classes)})
    written, meant = texts(table, text), labels(table, label)
    rows: list[Row] = [{"text": t, "label": y} for t, y in zip(written, meant, strict=True)]
    if not table.typed:
        _refuse_swallowed_rows(table, rows, label_first=label < text)
    log_taken(table, {"text": text, "label": label}, meant)
    return table, rows


def labelled_rows(table: Table, text_name: str | None = None, label_name: str | None = None) -> list[Row]:
    return labelled(table, text_name, label_name)[1]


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
