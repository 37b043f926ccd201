"""What a run changes in its process, and puts back."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Protocol

import jax

from poison_jax.cache.folder import size_limit
from poison_jax.cache.programs import keep_programs, stop_keeping_programs
from poison_jax.runtime.arithmetic import pin_arithmetic
from poison_jax.runtime.hosts import compile_alike
from poison_jax.runtime.progress import Progress, watcher
from poison_jax.runtime.terminal import watching

VARIABLES = "XLA_FLAGS", "TRANSFORMERS_NO_ADVISORY_WARNINGS"
"""Those that a run may set."""


def start_run() -> None:
    size_limit()  # a bad setting is refused before any work
    pin_arithmetic()
    compile_alike()
    keep_programs()


class _Settings:
    """The process's settings while any run lasts. Runs may overlap, so the last to end puts them back."""

    def __init__(self) -> None:
        self.lock, self.runs = threading.Lock(), 0
        self.variables: dict[str, str | None] = {}
        self.replaced: dict[str, object] = {}

    def __enter__(self) -> None:
        with self.lock:
            if not self.runs:
                self.variables, before = (
                    {name: os.environ.get(name) for name in VARIABLES},
                    dict(jax.config.values),
                )
                start_run()
                self.replaced = {name: was for name, was in before.items() if jax.config.values[name] != was}
            self.runs += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.runs -= 1
            if self.runs:
                return
            for name, was in self.replaced.items():
                jax.config.update(name, was)
            if "jax_compilation_cache_dir" in self.replaced:
                stop_keeping_programs()
            for name, value in self.variables.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})


_SETTINGS = _Settings()


@contextmanager
def run_scope(progress: Progress | None) -> Iterator[Progress]:
    """`start_run`, undone at the end. Without a `progress`, the command's bars and notes are shown."""
    with _SETTINGS, nullcontext(progress) if progress else watching() as shown, watcher.set(shown):
        yield shown


class Command[C, R](Protocol):
    def __call__(self, config: C, progress: Progress | None = None) -> R: ...


def running[C, R](work: Callable[[C, Progress], R]) -> Command[C, R]:
    """Makes a public function of `work`, which runs in a `run_scope`."""

    def run(config: C, progress: Progress | None = None) -> R:
        with run_scope(progress) as shown:
            return work(config, shown)

    wraps(work)(run)
    vars(run).pop("__wrapped__")  # or help() would show the inner signature
    return run
