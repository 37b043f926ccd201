"""Parquet, with the class names that Hugging Face datasets keeps in its metadata."""

import io
from collections.abc import Collection
from dataclasses import replace

import pyarrow
import pyarrow.parquet

from poison_jax.config.frames import arrow_rows, class_names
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
    return replace(from_mappings(source, arrow_rows(table)), class_names=class_names(table.schema))


def without_rows(data: bytes, removed: Collection[int]) -> bytes:
    table, sink = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read(), io.BytesIO()
    kept = pyarrow.array([row not in removed for row in range(len(table))], "bool")
    pyarrow.parquet.write_table(table.filter(kept), sink)
    return sink.getvalue()
