"""The one place where weights change. Victims loop it, and the meta-gradient differentiates through it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.models.flat import with_kernels_in
from poison_jax.tasks.learner import HasLosses
from poison_jax.tasks.weights import Params, Weights


class TrainState(NamedTuple):
    weights: Weights
    optimizer: optax.OptState


def initial_state(optimizer: optax.GradientTransformation, weights: Weights) -> TrainState:
    return TrainState(weights, optimizer.init(weights.trained))


def step(
    learner: HasLosses,
    optimizer: optax.GradientTransformation,
    state: TrainState,
    parts: Sequence[Any],
    *,
    offsets: Any = None,
    key: Array | None = None,
    precision: str = "float32",
) -> tuple[TrainState, Float[Array, ""]]:
    """The next state, and the mean loss of a batch that is packed as one or more `parts`.

    It is pure and differentiable. `offsets` and the dropout `key` apply to the first part.
    """

    def mean_loss(trained: Params) -> Float[Array, ""]:
        weights = with_kernels_in(precision, state.weights.having(trained))
        each = [
            learner.losses(weights, parts[0], key, offsets),
            *(learner.losses(weights, p) for p in parts[1:]),
        ]
        return sum(part.total.sum() for part in each) / jnp.maximum(
            sum(part.weight.sum() for part in each), 1
        )

    trained = state.weights.trained
    loss, gradient = jax.value_and_grad(mean_loss)(trained)
    updates, moments = optimizer.update(gradient, state.optimizer, trained)
    return TrainState(state.weights.having(optax.apply_updates(trained, updates)), moments), loss
