"""Tables of objects with named fields: JSON Lines, a JSON array, and the rows of a Parquet file."""

import json
from collections.abc import Sequence
from typing import Any

from poison_jax.data.exports import is_label_studio, label_studio_rows
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError


def from_mappings(source: str, rows: Sequence[Any], lines: Sequence[int] | None = None) -> Table:
    """A key that an object lacks reads as None."""
    places = Table(source, None, [], lines)
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(f"{places.where(index)}: expected an object with named fields")
    sides: list[str] = []
    if rows and all(map(is_label_studio, rows)):
        rows = label_studio_rows(list(rows), places)
    elif rows and all(isinstance(row.get("translation"), dict) for row in rows):
        # As Hugging Face holds pairs: {"translation": {"de": ..., "en": ...}}.
        sides = list(rows[0]["translation"])
        rows = [{k: v for k, v in row.items() if k != "translation"} | row["translation"] for row in rows]
    header = list({key: None for row in rows for key in row})
    records = [[row.get(key) for key in header] for row in rows]
    return Table(source, header, records, lines, sides=sides if len(sides) == 2 else ())


def is_json(text: str) -> bool:
    """Whether a text without a telling name is JSON Lines, or an array of objects."""
    start = text.lstrip()
    try:
        json.JSONDecoder().raw_decode(start, start.index("{"))
    except ValueError, RecursionError:
        return False
    return start[: start.index("{")].strip() in ("", "[")


def parse_json(text: str, source: str) -> Table:
    is_array = text.lstrip().startswith("[")
    rows, lines = [], []
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        if line.strip():
            try:
                rows.append(json.loads(line))
            except json.JSONDecodeError as error:
                where = f"{source}, line {number + error.lineno - 1}"
                raise InputError(f"{where}: not valid JSON Lines ({error.msg})") from error
            except (ValueError, RecursionError) as error:
                raise InputError(f"{source}, line {number}: not valid JSON Lines ({error})") from error
            lines.append(number)
    return from_mappings(source, rows[0]) if is_array else from_mappings(source, rows, lines)
