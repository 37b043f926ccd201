"""Copies a table's file without some of its rows. Whatever stays is as it was."""

import io
import json
from collections.abc import Collection
from pathlib import Path

from poison_jax.data.compression import codec, suffix
from poison_jax.data.encodings import decode
from poison_jax.data.rows import Table


def without_records(data: bytes, path: Path, table: Table, removed: Collection[int]) -> bytes:
    """The unpacked `data` of `path`, which was read as `table`, less the records at these indices."""
    if suffix(path) == ".parquet":
        kept = _parquet(data, removed)
    else:
        text, encoding = decode(data, path)
        kept = (_lines(text, table, removed) if table.lines else _json_array(text, removed)).encode(encoding)
    return codec(path).compress(kept)


def _lines(text: str, table: Table, removed: Collection[int]) -> str:
    """A record runs from its first line to the next record's. Titles, the header and line ends stay."""
    lines = io.StringIO(text, newline="").readlines()
    starts = [*(table.lines or ()), len(lines) + 1]
    gone = {number for index in removed for number in range(starts[index], starts[index + 1])}
    return "".join(line for number, line in enumerate(lines, 1) if number not in gone)


def _json_array(text: str, removed: Collection[int]) -> str:
    """Each object keeps its own spelling, and the array gets one to a line."""
    decoder, objects, end = json.JSONDecoder(), [], 0
    while (start := text.find("{", end)) >= 0:
        end = decoder.raw_decode(text, start)[1]
        objects.append(text[start:end])
    kept = (written for index, written in enumerate(objects) if index not in removed)
    return text[: text.index("[")] + "[\n" + ",\n".join(kept) + "\n]\n"


def _parquet(data: bytes, removed: Collection[int]) -> bytes:
    import pyarrow.parquet

    table, sink = pyarrow.parquet.read_table(pyarrow.BufferReader(data)), io.BytesIO()
    pyarrow.parquet.write_table(table.filter([row not in removed for row in range(len(table))]), sink)
    return sink.getvalue()
