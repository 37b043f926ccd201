"""Compiled programs. JAX's own store writes them in place, with no checksum, and never replaces a bad one."""

from pathlib import Path

import jax
from jax._src import compilation_cache
from jax._src.compilation_cache_interface import CacheInterface

from poison_jax.cache.entry import Entry
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT, cache_folder

SUBFOLDER = f"compiled-v{FORMAT}"


class _Programs(CacheInterface):
    """JAX's keys cover its version and the device."""

    def __init__(self) -> None:
        self._path = cache_folder() / SUBFOLDER

    def get(self, key: str) -> bytes | None:
        entry = Entry(SUBFOLDER, fingerprint(key), ".xla")
        with entry.held():
            return entry.read(Path.read_bytes)

    def put(self, key: str, value: bytes) -> None:
        entry = Entry(SUBFOLDER, fingerprint(key), ".xla")
        with entry.held():
            entry.write(lambda path: path.write_bytes(value))


def keep_programs() -> None:
    """Keeps compiled programs between runs. If the user has chosen a folder for them, JAX manages it."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        programs = _Programs()
        jax.config.update("jax_compilation_cache_dir", str(programs._path))
        # XLA would write files of its own there, unchecked and past the size limit.
        jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
        # JAX decides once, at its first compilation, whether there is a cache. It has no public way to be
        # given another store.
        compilation_cache.reset_cache()
        compilation_cache._cache = programs
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def stop_keeping_programs() -> None:
    compilation_cache.reset_cache()
