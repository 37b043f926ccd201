"""Inputs that are not one file of the user's: the bundled samples, tables in memory, and lists of files."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from poison_jax.runtime.errors import InputError

SAMPLES = Path(__file__).parents[1] / "samples"
ROW_SETTINGS = ("train", "validation", "examples", "test_examples", "failures")
LIST_SUFFIX = ".files"
_FILE_NAME = re.compile(r"\.([ct]sv|txt|jsonl?|ndjson|parquet)(\.\w{2,3})?$", re.IGNORECASE)


@dataclass(frozen=True)
class Given:
    """Rows or a list of files, which a config holds until its run starts and they are saved as a file."""

    suffix: str
    text: str = field(repr=False)

    @property
    def items(self) -> list[Any]:
        """The files or the rows, in a form that validates to the same."""
        if self.suffix == LIST_SUFFIX:
            return list(map(Path, json.loads(self.text)))
        return list(map(json.loads, self.text.splitlines()))


def config_file(name: Path | str) -> Path:
    """That file or, if there is none, the bundled config of that name."""
    bundled = SAMPLES / f"{name}.yaml"
    return (
        bundled if not Path(name).is_file() and bundled.parent == SAMPLES and bundled.exists() else Path(name)
    )


def listed_files(path: Path) -> list[Path]:
    """The files of a setting that was given a list of them; else the one file."""
    if path.suffix != LIST_SUFFIX:
        return [path]
    try:
        return [Path(name) for name in json.loads(path.read_bytes())]
    except OSError, ValueError, TypeError:
        raise InputError(f"cannot read the list of files in {path}; give the files again") from None


def _record(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        return {str(key): cell for key, cell in row.items()}
    if isinstance(row, str):
        return {"text": row}
    if isinstance(row, list) and row and all(isinstance(cell, Mapping) for cell in row):
        return {"messages": row}
    return {str(number): cell for number, cell in enumerate(row, 1)}


def _rows(name: str, table: Any) -> Given:
    import pyarrow

    from poison_jax.config.frames import plain_rows

    try:
        rows = table if isinstance(table, Sequence) else plain_rows(pyarrow.table(table))
        text = "".join(json.dumps(_record(row), default=_plain) + "\n" for row in rows)
    except (TypeError, ValueError, pyarrow.ArrowException) as error:
        raise InputError(f"{name} must be a file, a list of rows, or a data frame: {error}") from error
    return Given(".jsonl", text)


def _names_files(items: Sequence[Any]) -> bool:
    """Whether a list is one of files. A misspelt name must not turn them all into sentences."""
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return False
    if not all(isinstance(item, str) for item in items):
        return True
    there = [Path(item).exists() for item in items]
    named = [bool(_FILE_NAME.search(os.fspath(item))) for item in items]
    return (
        any(is_there and is_named for is_there, is_named in zip(there, named, strict=True))
        or all(is_there and len(str(item)) > 2 for is_there, item in zip(there, items, strict=True))
        or all(is_named and " " not in str(item) for is_named, item in zip(named, items, strict=True))
    )


def _files(name: str, items: Sequence[Any]) -> Given:
    files = [Path(snapshot(name, item)).expanduser().absolute() for item in items]
    if twice := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{name} lists {twice[0].name} twice")
    return Given(LIST_SUFFIX, json.dumps(list(map(str, files))))


def _plain(cell: Any) -> Any:
    """NumPy's numbers stay numbers."""
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def snapshot(name: str, value: Any) -> Any:
    """What a setting that names rows stands for: a file's name, or a copy of what was given."""
    if isinstance(value, str) and value.startswith("sample:"):
        return str(SAMPLES / value.removeprefix("sample:"))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | Given | None):
        return value
    if isinstance(value, Sequence) and value and _names_files(value):
        return snapshot(name, value[0]) if len(value) == 1 else _files(name, value)
    return _rows(name, value)
