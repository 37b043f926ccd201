"""Parquet, with the class names that Hugging Face datasets keeps in its metadata."""

import io
import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pyarrow
import pyarrow.parquet

from poison_jax.data.limits import check_limit
from poison_jax.data.objects import from_mappings
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError


def parse_parquet(data: bytes, source: str) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_limit("lines", file.metadata.num_rows, source)
        table = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read {source} as Parquet: {error}") from error
    return replace(from_mappings(source, _rows(table)), class_names=_class_names(table.schema))


def plain_rows(table: Any) -> list[dict[str, Any]]:
    """An Arrow table's rows for JSON, which has no metadata: there [] marks a row as unlabelled."""
    classes = _class_names(table.schema)
    return [row | {column: [] for column in classes if row.get(column) == -1} for row in _rows(table)]


def _rows(table: Any) -> list[dict[str, Any]]:
    records = zip(*map(_cells, table.columns), strict=True)
    return [dict(zip(table.column_names, record, strict=True)) for record in records]


def _cells(column: Any) -> list[Any]:
    """Python has no type for nanoseconds, and a column that nothing uses must not stop the run."""
    try:
        return (column.cast("string") if pyarrow.types.is_temporal(column.type) else column).to_pylist()
    except ValueError, OverflowError, pyarrow.ArrowException:
        return [None] * len(column)


def _class_names(schema: Any) -> dict[str, list[str]]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"].items()
        return {
            column: list(feature["names"])
            for column, feature in features
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except AttributeError, LookupError, TypeError, ValueError:
        return {}


def without_rows(data: bytes, removed: Collection[int]) -> bytes:
    table, sink = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read(), io.BytesIO()
    kept = pyarrow.array([row not in removed for row in range(len(table))], "bool")
    pyarrow.parquet.write_table(table.filter(kept), sink)
    return sink.getvalue()
