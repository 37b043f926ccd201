"""What a run changes in its process, and puts back."""

import os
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


@contextmanager
def run_scope(progress: Progress | None) -> Iterator[Progress]:
    """`start_run`, undone at the end. Without a `progress`, the command's bars and notes are shown."""
    variables, settings = {name: os.environ.get(name) for name in VARIABLES}, dict(jax.config.values)
    try:
        start_run()
        changed = {name: value for name, value in settings.items() if jax.config.values[name] != value}
        try:
            with nullcontext(progress) if progress else watching() as shown, watcher.set(shown):
                yield shown
        finally:
            for name, value in changed.items():
                jax.config.update(name, value)
            if "jax_compilation_cache_dir" in changed:
                stop_keeping_programs()
    finally:
        for name, value in variables.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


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
