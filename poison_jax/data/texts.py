"""A language model's rows: lines of plain text, or a table of texts and what they reply to."""

from functools import partial
from pathlib import Path

from poison_jax.data import columns
from poison_jax.data.dataset import Dataset, unlabelled
from poison_jax.data.exports import accepted
from poison_jax.data.files import table_reader
from poison_jax.data.rows import Row, Table
from poison_jax.data.splits import read_splits
from poison_jax.data.summary import log_taken
from poison_jax.runtime.errors import InputError

CONTEXT = "context"


def _context(table: Table, index: int, column: int) -> str:
    """A list of earlier turns becomes one to a line."""
    cell = table.records[index][column]
    turns = cell if isinstance(cell, list) else [cell or ""]
    if not all(isinstance(turn, str) for turn in turns):
        raise InputError(f"{table.where(index)}: the context is not a text or a list of texts")
    columns.check_characters("".join(turns), table.where(index))
    return "\n".join(turn.strip() for turn in turns)


def _rows(table: Table, text_name: str | None, context_name: str | None) -> tuple[Table, list[Row]]:
    """The rows, and the table of just their records."""
    table = accepted(table)
    if len(table.columns) == 1 and not (table.header and context_name):
        roles = {"text": columns.only_column(table)}
    else:
        context_name = context_name or next((n for n in table.columns if n.casefold() == CONTEXT), None)
        roles = {"text": columns.text_column(table, text_name, context_name)}
        roles |= {CONTEXT: columns.named(table, context_name)} if context_name else {}
    table = columns.without_empty(table, roles["text"])
    rows: list[Row] = [{"text": text} for text in columns.texts(table, roles["text"])]
    if CONTEXT in roles:
        rows = [{**row, CONTEXT: _context(table, index, roles[CONTEXT])} for index, row in enumerate(rows)]
    return log_taken(table, roles), rows


def load_texts(
    train: str,
    validation: Path | None = None,
    text_column: str | None = None,
    context_column: str | None = None,
    hold_out: bool = True,
    encoding: str | None = None,
) -> Dataset:
    flags = text_column, context_column
    read = partial(table_reader(flags, encoding, CONTEXT), or_lines=True)
    tables = read_splits(train, validation, read, hold_out)
    return unlabelled(tables, lambda table: _rows(table, *flags), hold_out, "text")
