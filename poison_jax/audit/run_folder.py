"""The output folder. One that holds another run is never written to."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from poison_jax.data.rows import Row
from poison_jax.errors import InputError
from poison_jax.storage import write_text

RESULTS = "results.json"
OUTPUTS = (RESULTS, "poison.jsonl", "poison")


def _holder(folder: Path) -> object:
    try:
        return json.loads((folder / RESULTS).read_bytes())["run"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


@contextmanager
def claim(folder: Path, run: str) -> Iterator[None]:
    """Holds the folder for the run with this hash. The same run may be repeated into it."""
    if any((folder / name).exists() for name in OUTPUTS) and _holder(folder) != run:
        raise InputError(f"{folder} holds another run, which was left as it is; choose a new --out")
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; choose a new --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def write_run(folder: Path, result: BaseModel, poison: Mapping[str, Sequence[Row]]) -> None:
    """Writes results.json first, since it is what marks the other files as this run's."""
    write_text(folder / RESULTS, result.model_dump_json(indent=1) + "\n")
    for name, rows in poison.items():
        write_text(folder / name, "".join(json.dumps(dict(row)) + "\n" for row in rows))
