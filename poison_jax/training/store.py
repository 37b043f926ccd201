"""Trained weights kept with Orbax, under a hash of everything that made them."""

import shutil
import threading
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from filelock import FileLock
from orbax.checkpoint import v1 as ocp

from poison_jax.errors import PoisonJaxError
from poison_jax.fingerprint import fingerprint
from poison_jax.storage import cache_folder
from poison_jax.tasks.protocol import Params, Task

FORMAT = 1
"""Raise it when training changes, so that older models are not mistaken for new ones."""


_ORBAX = threading.Lock()
"""Orbax numbers its operations with one counter for the whole process."""


def stored(task: Task, inputs: object, make: Callable[[], Params]) -> Params:
    """The weights stored for this task and these inputs; if there are none, `make` trains them."""
    if jax.process_count() > 1:
        # Orbax waits for every host to save the same checkpoint, and each host trains other models.
        return make()
    path = cache_folder() / f"models-v{FORMAT}" / fingerprint(task.fingerprint, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Orbax renames a checkpoint into place when it is whole; the lock keeps two runs from racing to it.
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            shapes = jax.eval_shape(task.init, jax.random.key(0))
            with _ORBAX:
                arrays = ocp.load(path, jax.tree.map(lambda w: np.empty(w.shape, w.dtype), shapes))
            return jax.tree.map(jnp.array, arrays)
        params = make()
        try:
            with _ORBAX:
                ocp.save(path, jax.device_get(params))
        except (OSError, ValueError) as error:
            for unfinished in path.parent.glob(f"{path.name}.orbax*"):
                shutil.rmtree(unfinished, ignore_errors=True)
            raise PoisonJaxError(
                f"cannot store a model in {path.parent}; make room there, or set POISON_JAX_CACHE"
            ) from error
        return params
