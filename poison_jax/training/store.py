"""Trained weights kept with Orbax, under a hash of everything that made them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from poison_jax.cache.entry import Entry
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.stamp import stamped
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Params, Weights

_ORBAX = threading.Lock()
"""Orbax numbers its operations with one counter for the whole process."""


@contextmanager
def _orbax() -> Iterator[Any]:
    """Orbax logs a traceback for each failure that it also raises, and its import configures logging."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    with _ORBAX:
        from orbax.checkpoint import v1 as ocp

        logging.getLogger("absl").addFilter(drop)
        try:
            yield ocp
        finally:
            logging.getLogger("absl").removeFilter(drop)


def _load(task: Task, path: Path) -> Params:
    model = task.learner.model
    empty = {
        name: np.empty(shape, np.float32) for name, shape in model.shapes.items() if model.is_trained(name)
    }
    with _orbax() as ocp:
        arrays = ocp.load(path, empty)
    return jax.device_put(arrays)


def _save(path: Path, params: Params) -> None:
    with _orbax() as ocp:
        ocp.save(path, jax.device_get(params))


def stored(task: Task, inputs: object, make: Callable[[], Weights]) -> Weights:
    """The weights for this task and these inputs, from `make` if none are stored. Frozen ones never are."""
    if jax.process_count() > 1:
        # Orbax waits for every host to save the same checkpoint, and each host trains other models.
        return make()
    entry = Entry(f"models-v{FORMAT}", stamped(task.fingerprint, inputs), unfinished=".orbax")
    return Weights(
        entry.get_or_make(partial(_load, task), lambda: make().trained, _save), task.learner.frozen
    )
