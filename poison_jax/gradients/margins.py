"""Gradients of the margin, log(p / (1 - p)), which unlike the loss's do not vanish on a fitted row."""

from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import fill
from poison_jax.hardware import batch_tokens
from poison_jax.tasks.protocol import Batch, Example, Params, Task, map_examples

SMALLEST_LOSS = 1e-6
"""Below this, float32 has no digits of a loss left."""


def _margins(task: Task, params: Params, batch: Batch) -> Float[Array, " examples"]:
    losses = task.losses(params, batch)
    loss = losses.total / jnp.maximum(losses.weight, 1) + SMALLEST_LOSS
    return (-loss - jnp.log(-jnp.expm1(-loss))) * batch.present


@partial(jax.jit, static_argnums=0)
def _gradient(task: Task, params: Params, batch: Batch) -> Params:
    return jax.grad(lambda w: _margins(task, w, batch).sum())(params)


@partial(jax.jit, static_argnums=0)
def _slopes(task: Task, params: Params, direction: Params, batch: Batch) -> Float[Array, " examples"]:
    return jax.jvp(lambda w: _margins(task, w, batch), (params,), (direction,))[1]


def margin_slopes(
    task: Task, params: Params, direction: Params, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    """Each example's margin, differentiated along `direction`: one JVP a batch."""
    return map_examples(partial(_slopes, task, params, direction), task, examples)


def margin_gradient(task: Task, params: Params, examples: Sequence[Example]) -> Params:
    """The gradient of the examples' summed margin."""
    total = optax.tree.zeros_like(params)
    for indices, layout in fill([example.length for example in examples], batch_tokens()):
        total = optax.tree.add(
            total, _gradient(task, params, task.collate([examples[i] for i in indices], layout))
        )
    return total
