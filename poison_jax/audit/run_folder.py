"""The output folder. Neither another run's files nor a user's changes are ever written over."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from poison_jax.audit.results import Result
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.storage import Outputs, run_in

RESULTS, RANKING = "results.json", "ranking.csv"
OUTPUTS = (
    RESULTS,
    "poison.jsonl",
    "poison",
    "defended.jsonl",
    RANKING,
    "kept",
    "removed",
    "report.html",
    "shareable.html",
)
SUBFOLDERS = ("poison", "kept", "removed")
LEDGER = ".written"


def _check(folder: Path, run: str) -> None:
    if any((folder / name).exists() for name in OUTPUTS) and run_in(folder / RESULTS) != run:
        raise InputError(f"{folder} holds another run, which was left as it is; choose a new --out")
    for path in (folder / name for name in SUBFOLDERS):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder, and was left as it is; move it, or choose a new --out")
    outputs = Outputs(folder / LEDGER)
    outputs.check([folder / name for name in OUTPUTS if name not in SUBFOLDERS] + outputs.paths())


@contextmanager
def claim(folder: Path, run: str) -> Iterator[None]:
    """Holds the folder for the run with this hash. The same run may be repeated into it."""
    _check(folder, run)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}; choose a new --out") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        _check(folder, run)  # another run may have finished meanwhile
        yield
    finally:
        lock.release()


def json_lines(rows: Sequence[Row]) -> bytes:
    return "".join(json.dumps(dict(row)) + "\n" for row in rows).encode()


def field_names(rows: Sequence[Row]) -> list[str]:
    """Only some conversations have a history."""
    return max((list(row) for row in rows), key=len)


def cell(value: object) -> object:
    """A conversation's earlier turns become one to a line."""
    return (
        "\n".join(f"{turn['role']}: {turn['content']}" for turn in value)
        if isinstance(value, list)
        else value
    )


def write_run(folder: Path, result: Result, files: Mapping[str, bytes]) -> None:
    """Writes results.json first, since it is what marks the other files as this run's."""
    outputs = Outputs(folder / LEDGER, result.config.input_files)
    files = {RESULTS: result.model_dump_json(indent=1).encode() + b"\n", **files}
    outputs.check(folder / name for name in files)
    for name, data in files.items():
        outputs.write(folder / name, data)


def write_output(folder: Path, name: str, data: bytes, sources: Sequence[Path]) -> None:
    """Adds a file to a finished run. It is as private as results.json too, for `sources` may be gone."""
    Outputs(folder / LEDGER, [*sources, folder / RESULTS]).write(folder / name, data)
