"""Tables given in memory, kept as files."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from poison_jax.cache import eviction
from poison_jax.cache.entry import Entry
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT, MARK, make_subfolder

SUBFOLDER = f"tables-v{FORMAT}"


@cache
def _temporary_folder() -> Path:
    """For when the cache cannot be written."""
    folder = Path(tempfile.mkdtemp(prefix="poison-jax-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    make_subfolder(folder / SUBFOLDER)
    return folder / SUBFOLDER


def is_saved_table(path: Path) -> bool:
    subfolder = path.parent.parent
    return subfolder.name == SUBFOLDER and (subfolder / MARK).exists()


def saved_table(name: str, text: str) -> Path:
    """A private file with this name and text, which lasts at least as long as this process."""

    def save(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / name).touch(0o600)
        (folder / name).write_bytes(text.encode())

    def save_pinned(folder: Path) -> None:
        save(folder)
        eviction.pin(entry.path)

    entry = Entry(SUBFOLDER, fingerprint(name, text))
    with entry.held():
        if entry.read(eviction.pin) or entry.write(save_pinned):
            return entry.path / name
    save(_temporary_folder() / entry.key)
    return _temporary_folder() / entry.key / name
