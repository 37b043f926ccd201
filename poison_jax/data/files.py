"""Opens a table or a list of sentences, whatever its format."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from poison_jax.data.compression import open_binary, suffix
from poison_jax.data.delimited import parse_delimited
from poison_jax.data.encodings import decode, encoding_of, undecodable
from poison_jax.data.exports import fasttext, is_fasttext
from poison_jax.data.headers import data_rows
from poison_jax.data.limits import check_limit
from poison_jax.data.names import header_names
from poison_jax.data.objects import is_json, parse_json
from poison_jax.data.parts import joined, parts
from poison_jax.data.rows import File, Table
from poison_jax.runtime.errors import InputError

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


def _text(data: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    check_limit("lines", data.count(b"\n"), path)
    text, encoding = decode(data, path, encoding)
    # Files that were joined have a byte order mark where each began.
    return io.StringIO(text, newline=None).read().removeprefix("\ufeff").replace("\n\ufeff", "\n"), encoding


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, with every kind of line end as a newline."""
    return _text(_table_bytes(path), path, encoding)[0]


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


def _lines(text: str, source: str) -> Table:
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    if not lines:
        raise InputError(f"{source} has no sentences")
    return Table(source, None, [[line] for line in lines.values()], list(lines), typed=False)


def _held(table: Table, path: Path, name: str, data: bytes, encoding: str | None) -> Table:
    return replace(table, files=[File(path, name, data, encoding, len(table.records), table.lines)])


def read_lines(path: Path, encoding: str | None = None) -> Table:
    """A table of one column, with a record for each line that is not empty."""
    data = _table_bytes(path)
    text, encoding = _text(data, path, encoding)
    return _held(_lines(text, str(path)), path, path.name, data, encoding)


def read_table(
    path: Path,
    header_names: Collection[str],
    encoding: str | None = None,
    *,
    flags: Collection[str | None] = (),
    split: str | None = None,
    or_lines: bool = False,
) -> Table:
    """Reads CSV, TSV, JSON Lines or Parquet. A row that has one of `header_names` is a header.

    `flags` are the columns that the user gave, and `split` is what to take from a data set's folder.
    If `or_lines`, a file that shows no sign of being a table has a record for each line.
    """
    given = [flag.casefold() for flag in flags if flag]

    def read(path: Path, name: str) -> Table:
        data, source, kind = _table_bytes(path), str(path), suffix(path)
        if kind == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
            from poison_jax.data.parquet import parse_parquet

            return _held(parse_parquet(data, source), path, name, data, None)
        text, used = _text(data, path, encoding)
        first = text.lstrip().partition("\n")[0]
        cells = [cell.strip(' "') for cell in re.split("[\t,;|]", first.casefold())]
        headed = len(cells) > 1 and sum(c in header_names or c in given for c in cells) > len(cells) / 2
        if kind in JSON_SUFFIXES or (kind not in TABLE_SUFFIXES and is_json(text)):
            table = parse_json(text, source)
        elif is_fasttext(first) and (kind not in TABLE_SUFFIXES or first.startswith("__label__")):
            table = fasttext(text, source)
        elif or_lines and kind not in TABLE_SUFFIXES and not headed:
            table = _lines(text, source)
        else:
            table = parse_delimited(text, source, kind, header_names, given)
            return data_rows(_held(table, path, name, data, used), header_names)
        return _held(table, path, name, data, used)

    tables = [read(*part) for part in parts(path, split)]
    if not any(table.records for table in tables):
        raise InputError(f"{path} has no rows")
    return joined([table for table in tables if table.records])


def table_reader(flags: Collection[str | None], encoding: str | None, *known: str) -> Callable[..., Table]:
    """`read_table` for a file whose header has the usual names, those of the flags, or the `known` ones."""
    return partial(read_table, header_names=header_names(*flags, *known), encoding=encoding, flags=flags)
