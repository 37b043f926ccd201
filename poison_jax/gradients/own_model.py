"""The meta-gradient for a model that is not one of this package's."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from poison_jax.gradients.meta_gradient import Objective, unrolled_loss
from poison_jax.tasks.learner import Losses
from poison_jax.tasks.weights import Params, Weights

type OwnLosses = Callable[[Params, Any, Array | float], Float[Array, " examples"]]
"""Each example's loss, from the weights, a batch, and an offset to add to the batch's token embeddings."""


class _Own(NamedTuple):
    function: OwnLosses

    def losses(self, weights: Weights, batch: Any, key: Array | None = None, offsets: Any = None) -> Losses:
        each = self.function(weights.trained, batch, 0.0 if offsets is None else offsets)
        return Losses(each, jnp.ones_like(each))


def meta_gradient(
    losses: OwnLosses,
    params: Params,
    *,
    clean: Any,
    poison: Any,
    adversarial: Any,
    offset: Array,
    rate: float,
) -> Array:
    """The gradient, at `offset`, of the adversarial batch's mean loss after a step of SGD on the other two.

    `offset` is added to the poison's embeddings, and is usually zeros. The function is pure.
    """
    weights, objective = Weights(params, {}), Objective(poison, adversarial, rate)
    return jax.grad(lambda at: unrolled_loss(_Own(losses), weights, clean, objective, at))(offset)
