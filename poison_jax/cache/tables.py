"""Tables given in memory, kept as files."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from poison_jax.cache import eviction
from poison_jax.cache.entry import Entry
from poison_jax.cache.folder import FORMAT
from poison_jax.fingerprint import fingerprint


@cache
def _temporary_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="poison-jax-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def saved_table(name: str, text: str) -> Path:
    """A private file with this name and text, which lasts at least as long as this process."""

    def save(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / name).touch(0o600)
        (folder / name).write_bytes(text.encode())

    def save_pinned(folder: Path) -> None:
        save(folder)
        eviction.pin(entry.path)

    entry = Entry(f"tables-v{FORMAT}", fingerprint(name, text))
    with entry.held():
        if entry.read(eviction.pin) or entry.write(save_pinned):
            return entry.path / name
    save(_temporary_folder() / entry.key)
    return _temporary_folder() / entry.key / name
