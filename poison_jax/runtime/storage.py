"""Writes files whole, no more readable than what they were made from, and never over a user's changes."""

import hashlib
import json
import os
import secrets
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from poison_jax.runtime.errors import InputError


def output_mode(sources: Iterable[Path], folder: Path) -> int:
    """The mode, before the umask, of a new file in `folder` that only those who can read every one of
    `sources` may read. A source that is a folder counts with all that it holds."""
    found = [path.stat() for source in sources for path in (source, *source.rglob("*")) if path.exists()]
    if any(not each.st_mode & stat.S_IRGRP for each in found):
        return 0o600
    groups = {each.st_gid for each in found if not each.st_mode & stat.S_IROTH}
    if not groups:
        return 0o666
    # A new file's group is its folder's or the process's, depending on the system.
    parent = folder.stat()
    groups |= {parent.st_gid} if parent.st_mode & stat.S_ISGID else {parent.st_gid, os.getegid()}
    return 0o640 if len(groups) == 1 else 0o600


@contextmanager
def replacing(
    path: Path, sources: Sequence[Path] = (), when_whole: Callable[[Path], None] = lambda _: None
) -> Iterator[BinaryIO]:
    """A file that takes this name once it is whole and `when_whole` has seen it. From its first byte it is
    no more readable than `sources`, or than the file that it replaces. Links and pipes stay in place."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")
        mode = output_mode([*sources, target], target.parent)
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            when_whole(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def write_bytes(path: Path, data: bytes, sources: Sequence[Path] = ()) -> None:
    with replacing(path, sources) as file:
        file.write(data)


def write_text(path: Path, text: str, sources: Sequence[Path] = ()) -> None:
    write_bytes(path, text.encode(), sources)


def is_taken(path: Path) -> bool:
    """Whether writing there would lose anything."""
    return path.exists() and (path.is_dir() or path.stat().st_size > 0)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Outputs:
    """Files made from `sources`, which a rerun replaces only if they are still as they were written.

    `ledger` is a hidden file beside them, which keeps their hashes:

        outputs = Outputs(out.with_name(f".{out.name}.written"), sources=[corpus])
        outputs.check([out, export])  # before the work
        outputs.write(export, data)  # each write checks again
        with outputs.writing(out) as file: ...
    """

    def __init__(self, ledger: Path, sources: Sequence[Path] = ()) -> None:
        self.ledger, self.sources = ledger, sources

    def check(self, paths: Iterable[Path]) -> None:
        """Raises `InputError` if a path is a folder or a pipe, or holds what was not written here."""
        for path in paths:
            self._check(path)

    def writing(self, path: Path) -> AbstractContextManager[BinaryIO]:
        def enter(whole: Path) -> None:
            new = digest(whole)
            # The old hash stays, so that a crash before the rename leaves a file that is still known.
            hashes = [*self._check(path, new), new]
            write_text(self.ledger, json.dumps(self._written() | {self._name(path): hashes}), self.sources)

        _require_file(path)
        return replacing(path, self.sources, enter)

    def write(self, path: Path, data: bytes) -> None:
        with self.writing(path) as file:
            file.write(data)

    def paths(self) -> list[Path]:
        """All that have been written."""
        return [self.ledger.parent / name for name in self._written()]

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self.ledger.parent)

    def _written(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(self.ledger.read_bytes()))
        except OSError, ValueError, TypeError:
            return {}

    def _check(self, path: Path, new: str | None = None) -> list[str]:
        """The hash of what is there, if anything is."""
        _require_file(path)
        if not is_taken(path):
            return []
        present, written = digest(path), self._written().get(self._name(path), [])
        if present != new and present not in written:
            why = "was changed after it was written" if written else "is not known to be from this run"
            raise InputError(f"{path} {why}, and was left as it is; move it, or choose a new --out")
        return [present]


def _require_file(path: Path) -> None:
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise InputError(f"{path} is {kind}, and was left as it is; an output must be a file")


def run_in(record: Path) -> object:
    """The hash of the run that wrote this JSON file, if one did."""
    try:
        return json.loads(record.read_bytes())["run"] if record.is_file() else None
    except OSError, ValueError, LookupError, TypeError:
        return None
