"""A model's inner vectors for any number of examples."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.tasks.batches import Batch, Example, map_examples
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Weights


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@partial(jax.jit, static_argnums=0)
def _features(learner: Learner, weights: Weights, batch: Batch) -> jax.Array:
    return learner.features(weights, batch)


@partial(jax.jit, static_argnums=0)
def _states(learner: Learner, weights: Weights, batch: Batch) -> jax.Array:
    return learner.states(weights, batch)


@partial(jax.jit, static_argnums=0)
def _late_state(learner: Learner, weights: Weights, batch: Batch) -> jax.Array:
    return learner.states(weights, batch)[:, -2:][:, 0]


@partial(jax.jit, static_argnums=0)
def _early_state(learner: Learner, weights: Weights, batch: Batch) -> jax.Array:
    every = learner.states(weights, batch)
    return every[:, every.shape[1] // 3]


@partial(jax.jit, static_argnums=0)
def _mean_losses(learner: Learner, weights: Weights, batch: Batch) -> jax.Array:
    return learner.losses(weights, batch).each()


def mean_losses(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    return map_examples(_mean_losses, learner, examples, weights)


def early_states(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, "examples width"]:
    """A third of the way up, at unit length."""
    return unit(map_examples(_early_state, learner, examples, weights))


def late_states(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, "examples width"]:
    """The last layer but one, at unit length. The last has little left in it but the output."""
    return unit(map_examples(_late_state, learner, examples, weights))


def features(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, "examples width"]:
    return map_examples(_features, learner, examples, weights)


def states(
    learner: Learner, weights: Weights, examples: Sequence[Example]
) -> Float[np.ndarray, "examples layers width"]:
    return map_examples(_states, learner, examples, weights)
