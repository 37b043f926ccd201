"""One file or folder in the cache: private, checked before each use, and never a reason for a run to stop."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from poison_jax.cache import eviction
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import cache_folder, make_subfolder, note_unwritable
from poison_jax.runtime.storage import digest


class Entry:
    """KEY + `suffix` is the content, KEY.sha256 its checksum, and KEY.lock was touched at its last use.
    Content that is being written lies in a private folder, whose name begins with KEY + `unfinished`."""

    def __init__(self, subfolder: str, key: str, suffix: str = "", unfinished: str = ".part") -> None:
        self.key, self.unfinished = key, key + unfinished
        self.path = cache_folder() / subfolder / (key + suffix)
        self.checksum, self.lock = self.path.with_name(f"{key}.sha256"), self.path.with_name(f"{key}.lock")
        self._added = 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs from making or evicting it. A read-only cache is read without a lock."""
        with ExitStack() as stack:
            with suppress(OSError):
                make_subfolder(self.path.parent)
                stack.enter_context(eviction.lock(self.lock))
                os.utime(self.lock)
            yield
        eviction.keep_within_limit(self.path.parent.parent, self._added)

    def read[T](self, load: Callable[[Path], T]) -> T | None:
        """None if it is missing or damaged."""
        with suppress(OSError, ValueError):
            if self.checksum.read_text() == self._checksum_of(self.path):
                return load(self.path)
        return None

    def write(self, save: Callable[[Path], object]) -> bool:
        """Whether it could be written. `save` makes a file or a folder at the path that it is given."""
        folder = self.path.parent
        try:
            make_subfolder(folder)
            for old in (self.path, self.checksum, *folder.glob(f"{self.unfinished}*")):
                eviction.remove(old)
            with tempfile.TemporaryDirectory("", self.unfinished, folder, True) as private:
                content, checksum = Path(private, self.path.name), Path(private, self.checksum.name)
                save(content)
                checksum.write_text(self._checksum_of(content))
                for path in Path(private).rglob("*"):
                    path.chmod(0o700 if path.is_dir() else 0o600)
                self._added = eviction.size_of(Path(private))
                checksum.replace(self.checksum)
                content.replace(self.path)
        # TensorStore, which writes for Orbax, reports a full disk as a ValueError.
        except (OSError, ValueError) as error:
            note_unwritable(error)
            return False
        return True

    def get_or_make[T](
        self, load: Callable[[Path], T], make: Callable[[], T], save: Callable[[Path, T], object]
    ) -> T:
        """Of several runs that ask at once, one makes it."""
        with self.held():
            if (found := self.read(load)) is not None:
                return found
            made = make()
            self.write(lambda path: save(path, made))
            return made

    def _checksum_of(self, content: Path) -> str:
        files = [path for path in (content, *content.rglob("*")) if path.is_file()]
        return fingerprint(self.key, {str(path.relative_to(content)): digest(path) for path in files})
