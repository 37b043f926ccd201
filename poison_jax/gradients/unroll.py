"""Training as one differentiable function. `jax.grad` through it defines the meta-gradient at any length."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from poison_jax.tasks.learner import HasLosses
from poison_jax.training.step import TrainState, step


def unroll(
    learner: HasLosses,
    optimizer: optax.GradientTransformation,
    state: TrainState,
    batches: Any,
    *,
    offsets: Any = None,
    key: Array | None = None,
) -> TrainState:
    """The state after a `step` on each of the `batches`, which are stacked, as their `offsets` are.

    Differentiating it stores every step. `adjoint.py` gets the same derivatives from a few states.
    """

    def one(state: TrainState, inputs: tuple[Array, Any, Any]) -> tuple[TrainState, Array]:
        number, batch, offset = inputs
        dropout = None if key is None else jax.random.fold_in(key, number)
        return step(learner, optimizer, state, [batch], offsets=offset, key=dropout)

    numbers = jnp.arange(len(jax.tree.leaves(batches)[0]))
    return jax.lax.scan(one, state, (numbers, batches, offsets))[0]
