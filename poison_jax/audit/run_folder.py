"""The output folder. Neither another run's files nor a user's changes are ever written over."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
UNFINISHED = "unfinished"
"""A run folder inside the run folder, for what an audit has so far."""


def _check(folder: Path, run: str) -> None:
    if any((folder / name).exists() for name in OUTPUTS) and run_in(folder / RESULTS) != run:
        raise InputError(f"{folder} holds another run, which was left as it is; choose a new --out")
    if (so_far := folder / UNFINISHED / RESULTS).exists() and run_in(so_far) != run:
        raise InputError(
            f"{so_far.parent} holds another run's result so far, and was left as it is;"
            " delete it, or choose a new --out"
        )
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
        if not (folder / UNFINISHED / RESULTS).exists():
            clear_unfinished(folder)  # a run that failed before its first result blocks no other
        yield
        clear_unfinished(folder)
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


def as_json(result: Result) -> bytes:
    return result.model_dump_json(indent=1).encode() + b"\n"


def write_run(folder: Path, result: Result, files: Mapping[str, bytes]) -> None:
    """Writes results.json first, since it is what marks the other files as this run's."""
    outputs = Outputs(folder / LEDGER, result.config.input_files)
    files = {RESULTS: as_json(result), **files}
    outputs.check(folder / name for name in files)
    for name, data in files.items():
        outputs.write(folder / name, data)


def write_unfinished(folder: Path, files: Mapping[str, bytes], sources: Sequence[Path]) -> None:
    for name, data in files.items():
        Outputs(folder / LEDGER, sources).write(folder / UNFINISHED / name, data)


def clear_unfinished(folder: Path) -> None:
    """Deletes what was written there and has not been changed."""
    outputs, inner = Outputs(folder / LEDGER), folder / UNFINISHED
    for path in outputs.paths():
        if path.is_relative_to(inner):
            with suppress(InputError):
                outputs.check([path])
                path.unlink(missing_ok=True)
    for path in inner / "poison", inner:
        with suppress(OSError):
            path.rmdir()


def write_output(folder: Path, name: str, data: bytes, sources: Sequence[Path]) -> None:
    """Adds a file to a finished run. It is as private as results.json too, for `sources` may be gone."""
    Outputs(folder / LEDGER, [*sources, folder / RESULTS]).write(folder / name, data)
