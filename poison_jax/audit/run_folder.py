"""The output folder. One that holds another run is never written to."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from poison_jax.audit.results import RankedRow
from poison_jax.data.rows import Row
from poison_jax.data.spreadsheets import spreadsheet
from poison_jax.errors import InputError
from poison_jax.storage import run_in, write_bytes, write_text

RESULTS = "results.json"
OUTPUTS = (RESULTS, "poison.jsonl", "poison", "defended.jsonl", "ranking.csv", "kept", "report.html")


@contextmanager
def claim(folder: Path, run: str) -> Iterator[None]:
    """Holds the folder for the run with this hash. The same run may be repeated into it."""
    if any((folder / name).exists() for name in OUTPUTS) and run_in(folder / RESULTS) != run:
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


def json_lines(rows: Sequence[Row]) -> bytes:
    return "".join(json.dumps(dict(row)) + "\n" for row in rows).encode()


def ranking_csv(ranked: Sequence[RankedRow]) -> bytes:
    rows = ([r.row, round(r.score, 6), *r.fields.values(), r.reason] for r in ranked)
    return spreadsheet([["row", "score", *ranked[0].fields, "reason"], *rows])


def write_run(folder: Path, result: BaseModel, files: Mapping[str, bytes]) -> None:
    """Writes results.json first, since it is what marks the other files as this run's."""
    write_text(folder / RESULTS, result.model_dump_json(indent=1) + "\n")
    for name, data in files.items():
        write_bytes(folder / name, data)
