"""The rows of an Arrow table, which is what a data frame or a Parquet file is read through."""

import json
from typing import Any

import pyarrow


def plain_rows(table: Any) -> list[dict[str, Any]]:
    """An Arrow table's rows for JSON, which has no metadata: there [] marks a row as unlabelled."""
    classes = class_names(table.schema)
    return [row | {column: [] for column in classes if row.get(column) == -1} for row in arrow_rows(table)]


def arrow_rows(table: Any) -> list[dict[str, Any]]:
    records = zip(*map(_cells, table.columns), strict=True)
    return [dict(zip(table.column_names, record, strict=True)) for record in records]


def _cells(column: Any) -> list[Any]:
    """Python has no type for nanoseconds, and a column that nothing uses must not stop the run."""
    try:
        return (column.cast("string") if pyarrow.types.is_temporal(column.type) else column).to_pylist()
    except ValueError, OverflowError, pyarrow.ArrowException:
        return [None] * len(column)


def class_names(schema: Any) -> dict[str, list[str]]:
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"].items()
        return {
            column: list(feature["names"])
            for column, feature in features
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except AttributeError, LookupError, TypeError, ValueError:
        return {}
