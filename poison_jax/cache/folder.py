"""Where the cache is, and how large it may grow."""

import logging
import os
from pathlib import Path

import platformdirs
from pydantic import ByteSize, TypeAdapter, ValidationError

from poison_jax.runtime.errors import InputError

log = logging.getLogger(__name__)

FORMAT = 3
"""Raise it when training or the form of an entry changes, so that old entries are not mistaken for new."""
DEFAULT_SIZE = "20GB"
MARK = ".poison-jax"
"""In each subfolder that holds entries, since the cache may be a folder with the user's own files in it."""

_SIZE = TypeAdapter(ByteSize)
_unwritable: set[Path] = set()


def cache_folder() -> Path:
    chosen = os.environ.get("POISON_JAX_CACHE") or platformdirs.user_cache_dir("poison-jax")
    return Path(chosen).expanduser().absolute()


def size_limit() -> int:
    """In bytes."""
    size = os.environ.get("POISON_JAX_CACHE_SIZE") or DEFAULT_SIZE
    try:
        return int(_SIZE.validate_python(size))
    except ValidationError:
        raise InputError(f"POISON_JAX_CACHE_SIZE is {size!r}; give a size such as 500MB or 20GB") from None


def make_subfolder(subfolder: Path) -> None:
    """Folders made here are private. Those that exist keep their modes."""
    subfolder.parent.mkdir(0o700, parents=True, exist_ok=True)
    subfolder.mkdir(0o700, exist_ok=True)
    if not (subfolder / MARK).exists():
        (subfolder / MARK).touch(0o600)


def note_unwritable(error: Exception) -> None:
    """Once for each cache."""
    if (folder := cache_folder()) not in _unwritable:
        _unwritable.add(folder)
        cause = getattr(error, "strerror", None) or "the disk may be full"
        log.warning(
            f"The cache {folder} cannot be written ({cause}), so a later run will repeat this work."
            " POISON_JAX_CACHE names another folder."
        )
