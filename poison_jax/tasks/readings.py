"""A model's inner vectors for any number of examples."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.tasks.protocol import Batch, Example, Params, Task, map_examples


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@partial(jax.jit, static_argnums=0)
def _features(task: Task, params: Params, batch: Batch) -> jax.Array:
    return task.features(params, batch)


@partial(jax.jit, static_argnums=0)
def _states(task: Task, params: Params, batch: Batch) -> jax.Array:
    return task.states(params, batch)


@partial(jax.jit, static_argnums=0)
def _late_state(task: Task, params: Params, batch: Batch) -> jax.Array:
    return task.states(params, batch)[:, -2:][:, 0]


@partial(jax.jit, static_argnums=0)
def _mean_losses(task: Task, params: Params, batch: Batch) -> jax.Array:
    return task.losses(params, batch).each()


def mean_losses(task: Task, params: Params, examples: Sequence[Example]) -> Float[np.ndarray, " examples"]:
    return map_examples(_mean_losses, task, examples, params)


def late_states(
    task: Task, params: Params, examples: Sequence[Example]
) -> Float[np.ndarray, "examples width"]:
    """The last layer but one, at unit length. The last has little left in it but the output."""
    return unit(map_examples(_late_state, task, examples, params))


def features(task: Task, params: Params, examples: Sequence[Example]) -> Float[np.ndarray, "examples width"]:
    return map_examples(_features, task, examples, params)


def states(
    task: Task, params: Params, examples: Sequence[Example]
) -> Float[np.ndarray, "examples layers width"]:
    return map_examples(_states, task, examples, params)
