"""Finds the two texts of a classifier's sentence pairs."""

from poison_jax.data import cells, columns, names
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError


def usual_pair(table: Table) -> tuple[str, str] | None:
    """The columns whose names leave no doubt that they are a pair, unless the second is empty."""
    written = {name.casefold() for c, name in enumerate(table.columns) if any(table.cells(c))}
    found = [pair for pair in names.PAIRS if written.issuperset(pair)]
    return found[0] if len(found) == 1 else None


def pair_names(
    table: Table, text_name: str | None, pair_name: str | None, label_name: str | None
) -> tuple[str | None, str | None]:
    """The flags, with what they leave open filled in. A `text_name` alone asks for that one text."""
    if not pair_name:
        usual = None if text_name else usual_pair(table)
        is_label = usual and label_name and label_name.casefold() in usual
        return usual if usual and not is_label else (text_name, None)
    second = columns.named(table, pair_name)
    if not text_name:
        known, own = [name.casefold() for name in table.columns], table.columns[second].casefold()
        partners = [name for pair in names.PAIRS if own in pair for name in pair if name != own]
        text_name = next((name for name in partners if name in known), None)
    if text_name and columns.named(table, text_name) == second:
        raise InputError(f"{table.source}: column {pair_name!r} cannot be both texts of a pair")
    return text_name, pair_name


def own_pair(table: Table, text_flag: str | None, pair_flag: str) -> tuple[str | None, str]:
    """The pair in a small file, whose columns need not be the training file's that the flags describe."""
    text_name, pair_name = columns.flags_that_apply(table, text_flag, pair_flag)
    if (not pair_name or pair_name.isdigit()) and (usual := usual_pair(table)):
        return usual
    if not pair_name and not table.header:
        prose = [str(c + 1) for c in range(len(table.columns)) if cells.usual_words(table.cells(c)) > 1]
        text_name, pair_name = prose if len(prose) == 2 else (None, None)
    if not pair_name or len(table.columns) < 2:
        raise InputError(
            f"{table.source} has no second text, and the training rows are pairs;"
            " give a table with the columns text and text_pair"
        )
    return text_name, pair_name
