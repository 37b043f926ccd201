"""Inputs that are not files of the user's: the bundled samples, and tables in memory."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from poison_jax.errors import InputError
from poison_jax.fingerprint import fingerprint

SAMPLES = Path(__file__).with_name("samples")
ROW_SETTINGS = ("train", "validation", "examples", "test_examples", "failures")


def config_file(name: Path | str) -> Path:
    """That file or, if there is none, the bundled config of that name."""
    bundled = SAMPLES / f"{name}.yaml"
    return (
        bundled if not Path(name).is_file() and bundled.parent == SAMPLES and bundled.exists() else Path(name)
    )


def is_own_file(path: Path) -> bool:
    """Whether this is a bundled sample or a table from memory, which are always UTF-8."""
    return path.parent == SAMPLES or (path.parent.parent.name == "tables" and _from_memory(path))


def _from_memory(path: Path) -> bool:
    from poison_jax.storage import cache_folder

    return path.is_relative_to(cache_folder())


def _record(row: Any) -> dict[str, Any]:
    if isinstance(row, Mapping):
        return {str(key): cell for key, cell in row.items()}
    if isinstance(row, str):
        return {"text": row}
    return {str(number): cell for number, cell in enumerate(row, 1)}


def _saved(name: str, table: Any) -> Path:
    """As JSON Lines in the cache, so that it meets a file's checks and a run's settings name it."""
    import pyarrow

    from poison_jax.storage import cache_folder, write_text

    try:
        rows = table if isinstance(table, Sequence) else pyarrow.table(table).to_pylist()
        text = "".join(json.dumps(_record(row), default=_plain) + "\n" for row in rows)
    except (TypeError, ValueError, pyarrow.ArrowException) as error:
        raise InputError(f"{name} must be a file, a list of rows, or a data frame: {error}") from error
    path = cache_folder() / "tables" / fingerprint(text) / f"{name}.jsonl"
    write_text(path, text)
    return path


def _plain(cell: Any) -> Any:
    """NumPy's numbers stay numbers."""
    return cell.tolist() if hasattr(cell, "tolist") else str(cell)


def as_file(name: str, value: Any) -> Any:
    """What a setting that names rows stands for."""
    if isinstance(value, str) and value.startswith("sample:"):
        return str(SAMPLES / value.removeprefix("sample:"))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int | None) else str(_saved(name, value))
