"""Copies a table's files without some of their rows. Whatever stays is as it was."""

import io
import json
from collections.abc import Collection, Sequence

from poison_jax.data.compression import codec
from poison_jax.data.rows import File, Table


def without_records(table: Table, removed: Collection[int]) -> dict[str, bytes]:
    """Each of the table's files by name, less the records at these indices."""
    places = [table.place(index) for index in removed]
    return {
        file.name: codec(file.path).compress(_without(file, {row for own, row in places if own == number}))
        for number, file in enumerate(table.files)
    }


def only_records(table: Table, wanted: Collection[int]) -> dict[str, bytes]:
    """Each file that has any of the records at these indices, with those alone."""
    places = set(map(table.place, wanted))
    return {
        file.name: codec(file.path).compress(
            _without(file, {row for row in range(file.count) if (number, row) not in places})
        )
        for number, file in enumerate(table.files)
        if any(own == number for own, _ in places)
    }


def _without(file: File, removed: Collection[int]) -> bytes:
    if file.encoding is None:
        from poison_jax.data.parquet import without_rows

        return without_rows(file.data, removed)
    text = file.data.decode(file.encoding)
    kept = _lines(text, file.lines, removed) if file.lines else _json_array(text, removed)
    return kept.encode(file.encoding)


def _lines(text: str, first_lines: Sequence[int], removed: Collection[int]) -> str:
    """A record runs from its first line to the next record's. Titles, the header and line ends stay."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = io.StringIO(text.removeprefix(mark), newline="").readlines()
    starts = [*first_lines, len(lines) + 1]
    gone = {number for index in removed for number in range(starts[index], starts[index + 1])}
    return mark + "".join(line for number, line in enumerate(lines, 1) if number not in gone)


def _json_array(text: str, removed: Collection[int]) -> str:
    """Each object keeps its own spelling, and the array gets one to a line."""
    decoder, objects, end = json.JSONDecoder(), [], 0
    while (start := text.find("{", end)) >= 0:
        end = decoder.raw_decode(text, start)[1]
        objects.append(text[start:end])
    kept = (written for index, written in enumerate(objects) if index not in removed)
    return text[: text.index("[")] + "[\n" + ",\n".join(kept) + "\n]\n"
