"""A language model's rows: lines of plain text, or a table of texts and what they reply to."""

from functools import partial
from pathlib import Path

from poison_jax.data import columns
from poison_jax.data.dataset import Dataset, held_out, training_tables
from poison_jax.data.files import TABLE_SUFFIXES, read_lines, read_table, suffix
from poison_jax.data.rows import Row, Table
from poison_jax.errors import InputError

CONTEXT = "context"


def _read(path: Path, names: set[str], encoding: str | None) -> Table:
    return read_table(path, names, encoding) if suffix(path) in TABLE_SUFFIXES else read_lines(path, encoding)


def _context(table: Table, index: int, column: int) -> str:
    """A list of earlier turns becomes one to a line."""
    cell = table.records[index][column]
    turns = cell if isinstance(cell, list) else [cell or ""]
    if not all(isinstance(turn, str) for turn in turns):
        raise InputError(f"{table.where(index)}: the context is not a text or a list of texts")
    columns.check_characters("".join(turns), table.where(index))
    return "\n".join(turn.strip() for turn in turns)


def _rows(table: Table, text_name: str | None, context_name: str | None) -> list[Row]:
    if len(table.columns) == 1 and not (table.header and context_name):
        return [{"text": text} for text in columns.texts(table, 0)]
    context_name = context_name or next((name for name in table.columns if name.casefold() == CONTEXT), None)
    texts = columns.texts(table, columns.text_column(table, text_name, context_name))
    if not context_name:
        return [{"text": text} for text in texts]
    column = columns.named(table, context_name)
    return [{"text": text, "context": _context(table, index, column)} for index, text in enumerate(texts)]


def load_texts(
    train: str,
    validation: Path | None = None,
    text_column: str | None = None,
    context_column: str | None = None,
    hold_out: bool = True,
    encoding: str | None = None,
) -> Dataset:
    read = partial(_read, names=columns.header_names(text_column, context_column, CONTEXT), encoding=encoding)
    tables = training_tables(train, read) | ({"validation": read(validation)} if validation else {})
    rows = {split: _rows(table, text_column, context_column) for split, table in tables.items()}
    if hold_out and "validation" not in rows:
        return Dataset(*held_out(rows["train"], train, "text"), True, (), tables["train"])
    return Dataset(rows["train"], rows.get("validation", []), False, (), tables["train"])
