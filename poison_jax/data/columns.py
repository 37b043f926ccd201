"""Finds the text and the label in a table, and refuses to guess where it could be wrong."""

import re
from collections.abc import Collection

from poison_jax.data import cells, names
from poison_jax.data.limits import check_limit
from poison_jax.data.names import header_names as header_names
from poison_jax.data.other_tasks import refuse_other_tasks
from poison_jax.data.rows import Table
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


def called(table: Table, among: Collection[int], known: Collection[str]) -> list[int]:
    return [c for c, name in enumerate(table.columns) if c in among and name.casefold() in known]


def _only(table: Table, role: str, found: Collection[int]) -> int:
    if len(set(found)) == 1:
        return min(found)
    listed = ", ".join(name for c, name in enumerate(table.columns) if c in found or not found)
    cause = f"columns {listed} could each be" if found else f"none of the columns {listed} looks like"
    pair = ", and the second of a pair with --pair-column" if role == "text" and len(set(found)) == 2 else ""
    raise InputError(f"{table.source}: {cause} the {role}; name one with --{role}-column{pair}")


def flags_that_apply(table: Table, *flags: str | None) -> list[str | None]:
    """The flags describe the training file, whose columns a file of examples need not have."""
    known = {name.casefold() for name in table.columns} | set(map(str, range(1, len(table.columns) + 1)))
    return [flag if flag and flag.casefold() in known else None for flag in flags]


def text_column(
    table: Table,
    name: str | None,
    other_name: str | None = None,
    labelled: bool = False,
    pair_name: str | None = None,
) -> int:
    """`other_name` is a column that has another use. If `labelled`, a short answer may be a label."""
    if name:
        return named(table, name)
    taken = [named(table, other) for other in (other_name, pair_name) if other]
    free = [c for c in range(len(table.columns)) if c not in taken]
    if not pair_name:
        refuse_other_tasks(table, free, labelled)
    if called(table, free, ["text"]):
        return named(table, "text")
    familiar = called(table, free, names.TEXT_NAMES)
    free = [c for c in free if c not in called(table, free, ["label"])]
    prose = [c for c in free if cells.is_prose(table.cells(c))]
    words = {c: cells.usual_words(table.cells(c)) for c in free}
    if familiar:
        # A familiar name over ids does not outrank a column whose content fits.
        fits = not set(familiar).isdisjoint(prose)
        return _only(table, "text", familiar + [c for c in prose if words[c] >= SENTENCE_WORDS or not fits])
    if any(words[c] >= SENTENCE_WORDS for c in prose):
        return _only(table, "text", prose)
    return _only(table, "text", prose + [c for c in free if words[c] and cells.is_varied(table.cells(c))])


def only_column(table: Table) -> int:
    refuse_other_tasks(table, [0], labelled=False)
    return 0


def label_column(table: Table, name: str | None, texts: Collection[int]) -> int:
    if name:
        if named(table, name) in texts:
            raise InputError(f"{table.source}: column {name!r} cannot be both the text and the label")
        return named(table, name)
    others = [c for c in range(len(table.columns)) if c not in texts]
    if not others:
        raise InputError(f"no such column: {table.source} has a text but no label")
    if len(others) == 1:
        return others[0]
    if called(table, others, ["label"]):
        return named(table, "label")
    # Prodigy's choices are under "accept".
    familiar = called(table, others, {*names.LABEL_NAMES, "accept", *map(str.casefold, table.class_names)})
    rivals = [c for c in others if c not in familiar and cells.could_be_classes(table.cells(c))]
    if len(familiar) == 1 and cells.could_be_classes(own := table.cells(familiar[0])):

        def is_rival(column: int) -> bool:
            name, theirs = table.columns[column].casefold(), table.cells(column)
            pairs = cells.distinct(list(zip(own, theirs, strict=True)))
            same_classes = pairs == cells.distinct(own) == cells.distinct(theirs)
            return not (same_classes or name in names.BOOKKEEPING_NAMES or name.startswith("_"))

        rivals = list(filter(is_rival, rivals))
    return _only(table, "label", familiar + rivals)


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
