"""The margin, log(p / (1 - p)), whose gradient unlike the loss's does not vanish on a fitted row."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import fill
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.tasks.batches import Batch, Example, collate, map_examples
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Params, Weights


@partial(jax.jit, static_argnums=0)
def _margins(learner: Learner, weights: Weights, batch: Batch) -> Float[Array, " examples"]:
    return learner.margins(weights, batch)


@partial(jax.jit, static_argnums=0)
def _gradient(learner: Learner, weights: Weights, batch: Batch) -> Params:
    return jax.grad(lambda w: _margins(learner, weights.having(w), batch).sum())(weights.trained)


def margins(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    return map_examples(_margins, learner, examples, weights)


def margin_gradient(learner: Learner, weights: Weights, examples: Sequence[Example]) -> Params:
    """The gradient of the examples' summed margin."""
    total = optax.tree.zeros_like(weights.trained)
    for indices, layout in fill([example.length for example in examples], batch_tokens()):
        total = optax.tree.add(
            total, _gradient(learner, weights, collate([examples[i] for i in indices], layout))
        )
    return total
