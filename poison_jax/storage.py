"""Where reusable work is kept, and how a file is written so that a crash cannot leave half of it."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock
from pydantic import BaseModel


def cache_folder() -> Path:
    return Path(os.environ.get("POISON_JAX_CACHE") or platformdirs.user_cache_dir("poison-jax")).absolute()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this name once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def is_taken(path: Path) -> bool:
    """Whether writing there would lose anything."""
    return path.exists() and (path.is_dir() or path.stat().st_size > 0)


def run_in(record: Path) -> object:
    """The hash of the run that wrote this JSON file, if one did."""
    try:
        return json.loads(record.read_bytes())["run"]
    except OSError, ValueError, LookupError, TypeError:
        return None


def remembered[T: BaseModel](name: str, kind: type[T], make: Callable[[], T]) -> T:
    """The record that the cache holds under this name. If it holds none, one process makes it."""
    path = cache_folder() / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_text(path, make().model_dump_json())
        return kind.model_validate_json(path.read_bytes())
