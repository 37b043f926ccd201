"""Trained weights kept with Orbax, under a hash of everything that made them."""

from collections.abc import Callable

import jax
from filelock import FileLock
from orbax.checkpoint import v1 as ocp

from poison_jax.fingerprint import fingerprint
from poison_jax.storage import cache_folder
from poison_jax.tasks.protocol import Params, Task

FORMAT = 1
"""Raise it when training changes, so that older models are not mistaken for new ones."""


def stored(task: Task, inputs: object, make: Callable[[], Params]) -> Params:
    """The weights stored for this task and these inputs; if there are none, `make` trains them."""
    path = cache_folder() / f"models-v{FORMAT}" / fingerprint(task.fingerprint, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Orbax renames a checkpoint into place when it is whole; the lock keeps two runs from racing to it.
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            device = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
            shapes = jax.tree.map(
                lambda weight: jax.ShapeDtypeStruct(weight.shape, weight.dtype, sharding=device),
                jax.eval_shape(task.init, jax.random.key(0)),
            )
            return ocp.load(path, shapes)
        params = make()
        ocp.save(path, params)
        return params
