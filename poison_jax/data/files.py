"""Opens a table or a list of sentences, whatever its format."""

import codecs
import io
import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from poison_jax.data.compression import open_binary, suffix
from poison_jax.data.delimited import parse_delimited
from poison_jax.data.encodings import decode, encoding_of, undecodable
from poison_jax.data.limits import check_limit
from poison_jax.data.rows import Table
from poison_jax.errors import InputError

SAMPLE_BYTES = BLOCK_BYTES = 1 << 24
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES)


def read_bytes(path: Path) -> bytes:
    with open_binary(path) as file:
        return file.read()


def _table_bytes(path: Path) -> bytes:
    """Measured as it is read, since a pipe or a compressed file does not tell its size."""
    with open_binary(path) as file:
        data = io.BytesIO()
        while block := file.read(BLOCK_BYTES):
            data.write(block)
            check_limit("bytes", data.tell(), path)
    return data.getvalue()


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, with every kind of line end as a newline."""
    data = _table_bytes(path)
    check_limit("lines", data.count(b"\n"), path)
    text, _ = decode(data, path, encoding)
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def text_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """`read_text` for a file of any size, in blocks. The first decides the encoding."""
    with open_binary(path) as file:
        block, lines = file.read(SAMPLE_BYTES), 0
        encoding = encoding_of(block, path, encoding)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        while block:
            following = file.read(BLOCK_BYTES)
            try:
                text = decoder.decode(block, final=not following)
            except UnicodeDecodeError as error:
                raise undecodable(error, path, encoding, lines) from None
            yield text.removeprefix("\ufeff")
            block, lines = following, lines + text.count("\n")


def read_lines(path: Path, encoding: str | None = None) -> Table:
    """A table of one column, with a record for each line that is not empty."""
    text = read_text(path, encoding)
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    if not lines:
        raise InputError(f"{path} has no sentences")
    return Table(str(path), None, [[line] for line in lines.values()], list(lines), typed=False)


def read_table(path: Path, header_names: Collection[str], encoding: str | None = None) -> Table:
    """Reads CSV, TSV, JSON Lines or Parquet. A row that has one of `header_names` is a header."""
    if suffix(path) == ".parquet":
        table = _parquet(path)
    elif suffix(path) in JSON_SUFFIXES:
        table = _json_lines(path, encoding)
    else:
        table = parse_delimited(read_text(path, encoding), str(path), suffix(path), header_names)
    if not table.records:
        raise InputError(f"{path} has no rows")
    return table


def from_mappings(source: str, rows: Sequence[Any], lines: Sequence[int] | None = None) -> Table:
    """A table of objects. A key that an object lacks reads as None."""
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            where = Table(source, None, [], lines).where(index)
            raise InputError(f"{where}: expected an object with named fields")
    header = list({key: None for row in rows for key in row})
    return Table(source, header, [[row.get(key) for key in header] for row in rows], lines)


def _json_lines(path: Path, encoding: str | None) -> Table:
    text = read_text(path, encoding)
    is_array = text.lstrip().startswith("[")
    rows, lines = [], []
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        if line.strip():
            try:
                rows.append(json.loads(line))
            except json.JSONDecodeError as error:
                where = f"{path}, line {number + error.lineno - 1}"
                raise InputError(f"{where}: not valid JSON Lines ({error.msg})") from error
            lines.append(number)
    if is_array:
        return from_mappings(str(path), rows[0])
    return from_mappings(str(path), rows, lines)


def _parquet(path: Path) -> Table:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(_table_bytes(path)))
        check_limit("lines", file.metadata.num_rows, path)
        table = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from error
    return from_mappings(str(path), table.to_pylist())
