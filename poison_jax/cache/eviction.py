"""Keeps the cache within its size limit, by deleting the entries that were used longest ago."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import BaseFileLock, FileLock

from poison_jax.cache.folder import MARK, size_limit
from poison_jax.config.inputs import ROW_SETTINGS

_ENTRY = re.compile(r"([0-9a-f]{32})(\.json|\.xla|\.sha256|\.lock|\.\d+\.pin|\.(part|orbax)[\w.-]+)?")
_FORMAT_1 = {
    r"(models|outcomes|curves|cbow)-v1|poison-v1\.\d+": _ENTRY,
    "tables": re.compile(r"([0-9a-f]{32})"),
    "defenses-v1": re.compile(r"([0-9a-f]{32}(?:-[a-z-]+)?)\.(json|lock|sha256|part\w+)"),
    "compiled": re.compile(r"(.+-[0-9a-f]{64})-(cache|atime)"),
}
"""The names of subfolders that may have no mark, and of the entries in them."""
_TABLES = {f"{name}.jsonl" for name in ROW_SETTINGS}
SPARE = 0.05
"""The share of the limit that eviction frees, and the most that a process adds before it measures again."""

_room: dict[tuple[Path, int], float] = {}
"""What this process may still add to a cache with a limit. Measuring takes too long to follow every write."""


class _Found(NamedTuple):
    last_used: float
    size: int
    lock: Path
    paths: list[Path]


def lock(path: Path, blocking: bool = True) -> BaseFileLock:
    return FileLock(path, mode=0o600, blocking=blocking)


def pin(entry: Path) -> Path:
    """Keeps it for as long as this process lives."""
    entry.with_suffix(f".{os.getpid()}.pin").touch(0o600)
    return entry


def size_of(path: Path) -> int:
    inside = path.rglob("*") if path.is_dir(follow_symlinks=False) else [path]
    return sum(each.lstat().st_size for each in inside if not each.is_dir())


def remove(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _entries(subfolder: Path) -> Iterator[_Found]:
    unmarked = (names for folders, names in _FORMAT_1.items() if re.fullmatch(folders, subfolder.name))
    pattern = next(unmarked, _ENTRY if (subfolder / MARK).exists() else None)
    by_key = defaultdict(list)
    for path in subfolder.iterdir() if pattern else ():
        if pattern and (match := pattern.fullmatch(path.name)):
            by_key[match[1]].append(path)
    for key, paths in by_key.items():
        if subfolder.name == "tables" and {path.name for path in paths[0].glob("*")}.isdisjoint(_TABLES):
            continue
        # Another run may rename or evict it meanwhile.
        with suppress(OSError):
            last_used = max(path.lstat().st_mtime for path in paths)
            yield _Found(last_used, sum(map(size_of, paths)), subfolder / f"{key}.lock", paths)


def _evict(entry: _Found) -> bool:
    """An entry that is in use stays."""
    with suppress(OSError), lock(entry.lock, blocking=False):
        pins = entry.lock.parent.glob(f"{entry.lock.stem}.*.pin")
        if any(psutil.pid_exists(int(path.suffixes[0][1:])) for path in pins):
            return False
        for path in [*(path for path in entry.paths if path != entry.lock), entry.lock]:
            remove(path)
        return True
    return False


def keep_within_limit(folder: Path, added: int) -> None:
    limit = size_limit()
    if (folder, limit) in _room:
        _room[folder, limit] -= added
        if not added or _room[folder, limit] >= 0:
            return
    entries: list[_Found] = []
    for subfolder in folder.glob("*/"):
        with suppress(OSError):
            entries += _entries(subfolder)
    total = sum(entry.size for entry in entries)
    # One that could never fit goes first, or it would push out all the others.
    for entry in sorted(entries, key=lambda e: (e.size <= limit, e.last_used)) if total > limit else ():
        if total > (1 - SPARE) * limit and _evict(entry):
            total -= entry.size
    _room[folder, limit] = min(limit - total, SPARE * limit)
