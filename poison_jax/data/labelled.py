"""A classifier's rows: a text, or a pair of them, and a label."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from poison_jax.data import columns
from poison_jax.data.exports import accepted
from poison_jax.data.labels import labels
from poison_jax.data.rows import Row, Table
from poison_jax.data.summary import log_taken
from poison_jax.data.text_pairs import pair_names
from poison_jax.runtime.errors import InputError


def text_columns(
    table: Table, text_name: str | None, label_name: str | None, pair_name: str | None
) -> dict[str, int]:
    """The column of `text` and, for pairs, of `text_pair`."""
    text_name, pair_name = pair_names(table, text_name, pair_name, label_name)
    text = columns.text_column(table, text_name, label_name, labelled=True, pair_name=pair_name)
    return {"text": text} | ({"text_pair": columns.named(table, pair_name)} if pair_name else {})


def text_rows(table: Table, fields: Mapping[str, int]) -> list[Row]:
    written = zip(*(columns.texts(table, column) for column in fields.values()), strict=True)
    return [dict(zip(fields, texts, strict=True)) for texts in written]


def with_labels(
    table: Table, text_name: str | None = None, label_name: str | None = None, pair_name: str | None = None
) -> tuple[Table, list[Row]]:
    """The rows that have a label, and the table of just their records."""
    table = accepted(table, label_name)
    fields = text_columns(table, text_name, label_name, pair_name)
    label = columns.label_column(table, label_name, fields.values())
    table = table.without([i for i, y in enumerate(table.cells(label)) if y in ([], "[]")], "not annotated")
    if (classes := table.class_names.get(table.columns[label])) is not None:
        table = table.without([i for i, y in enumerate(table.cells(label)) if y == -1], "labelled -1")
        table = replace(table, label_names={name: number for number, name in enumerate(classes)})
    written, meant = text_rows(table, fields), labels(table, label)
    rows: list[Row] = [{**row, "label": y} for row, y in zip(written, meant, strict=True)]
    if not table.typed:
        _refuse_swallowed_rows(table, rows, label_first=label < fields["text"])
    return log_taken(table, {**fields, "label": label}, meant), rows


def _refuse_swallowed_rows(table: Table, rows: Sequence[Row], label_first: bool) -> None:
    """A stray quote that another closes further down is valid CSV, and joins the rows between."""
    common = [re.escape(str(y)) for y, _ in Counter(row["label"] for row in rows).most_common(1000)]
    label = f"(?:{'|'.join(common)})"
    pattern = re.compile(rf"\n{label}[\t,;|]" if label_first else rf"[\t,;|]{label}(?:[\t,;|][^\s]*)?\n")
    for index, row in enumerate(rows):
        if any("\n" in text and pattern.search(text) for text in (row["text"], row.get("text_pair", ""))):
            raise InputError(
                f"{table.where(index)}: a quote that opens here runs over the rows below it;"
                " if that really is one text, save the file as JSON Lines"
            )
