"""Opens a table or a list of sentences, whatever its format."""

import codecs
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from poison_jax.data.delimited import parse_delimited
from poison_jax.data.limits import LIMITS, check_limit
from poison_jax.data.rows import Table
from poison_jax.errors import InputError

SAMPLE_BYTES = 1 << 16
BLOCK_CHARACTERS = 1 << 24
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *JSON_SUFFIXES)
# What UTF-8, or a non-Latin code page, looks like when it is read as Windows-1252.
_GARBLED = re.compile("[ÂÃ][\xa0-\xbf]|â€|[\xc0-\xff]{5}")


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path.expanduser(), "rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except UnicodeError:
        raise InputError(
            f"{path} does not keep to the text encoding of its start; save it as UTF-8"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def read_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read()


def _table_bytes(path: Path) -> bytes:
    with _opened(path) as file:
        check_limit("bytes", os.fstat(file.fileno()).st_size, path)
        # A gzipped file is measured as it is unpacked.
        data = file.read(LIMITS["bytes"] + 1) if isinstance(file, gzip.GzipFile) else file.read()
    check_limit("bytes", len(data), path)
    return data


def decode(data: bytes, path: Path) -> tuple[str, str]:
    """The text, and the encoding that gives the same bytes back."""
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=10.0,
        steps=1,
        chunk_size=len(data),
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid Windows-1252, and a few Chinese words can even look likelier in it.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    if match.encoding == "cp1252" and (garbled := _GARBLED.search(str(match))):
        line = str(match).count("\n", 0, garbled.start()) + 1
        raise InputError(f"{path}, line {line}: mixed or unsupported text encodings; save it as UTF-8")
    encoding = match.encoding
    if encoding == "utf_16":
        encoding += "_be" if data.startswith(codecs.BOM_UTF16_BE) else "_le"
    return data.decode(encoding), encoding


def read_text(path: Path) -> str:
    """The file's text, with every kind of line end as a newline."""
    data = _table_bytes(path)
    check_limit("lines", data.count(b"\n"), path)
    text, _ = decode(data, path)
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()


def text_blocks(path: Path) -> Iterator[str]:
    """`read_text` for a file of any size, in blocks. Its start decides its encoding."""
    with _opened(path) as file:
        start = file.read(SAMPLE_BYTES + 1)
        # An even place that is not inside a UTF-8 character.
        end = next((at for at in range(SAMPLE_BYTES, 0, -2) if at >= len(start) or start[at] >> 6 != 2), None)
        encoding = decode(start[:end], path)[1]
        file.seek(0)
        text = io.TextIOWrapper(file, encoding)
        while block := text.read(BLOCK_CHARACTERS):
            if encoding == "cp1252" and _GARBLED.search(block):
                raise UnicodeError
            yield block.removeprefix("\ufeff")


def read_lines(path: Path) -> Table:
    """A table of one column, with a record for each line that is not empty."""
    lines = {n: line.strip() for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()}
    if not lines:
        raise InputError(f"{path} has no sentences")
    return Table(str(path), None, [[line] for line in lines.values()], list(lines), typed=False)


def read_table(path: Path, header_names: Collection[str]) -> Table:
    """Reads CSV, TSV, JSON Lines or Parquet. A row that has one of `header_names` is a header."""
    if suffix(path) == ".parquet":
        table = _parquet(path)
    elif suffix(path) in JSON_SUFFIXES:
        table = _json_lines(path)
    else:
        table = parse_delimited(read_text(path), str(path), suffix(path), header_names)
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


def _json_lines(path: Path) -> Table:
    text = read_text(path)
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
