"""The paper's two ways of swapping a context's words, and its three rules for a valid example."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.losses import contrastive_loss
from poison_jax.cbow.model import Cbow, closeness

type Vectors = Float[Array, "*batch neighbours width"]
type Words = Int[Array | np.ndarray, "batch neighbours"]


class Contexts(NamedTuple):
    words: Words
    gold: Int[Array | np.ndarray, " batch"]
    sampled: Int[Array | np.ndarray, " batch"]


def _mean(vectors: Vectors, config: CbowConfig) -> Float[Array, "*batch width"]:
    weights = closeness(abs(np.delete(np.arange(-config.window, config.window + 1), config.window)), config)
    return weights / weights.sum() @ vectors


def _squared_distances(vectors: Vectors, table: Array) -> Float[Array, "batch neighbours candidates"]:
    products = (vectors.reshape(-1, table.shape[1]) @ table.T).reshape(*vectors.shape[:2], -1)
    return (vectors**2).sum(-1, keepdims=True) - 2 * products + (table**2).sum(-1)


def lengths_of(differences: Array, config: CbowConfig) -> Array:
    return jnp.linalg.norm(differences, 2 if config.examples.norm == "euclidean" else jnp.inf, axis=-1)


def equation_1(model: Cbow, contexts: Contexts, config: CbowConfig) -> Words:
    """A step away from the right word and toward the sampled one, and then the nearest word."""
    search, vectors = config.examples, model.inputs[contexts.words]

    def aim(vectors: Vectors, gold: Array, sampled: Array) -> Array:
        log_probabilities = model.log_probabilities(_mean(vectors, config))
        return search.sampled_step * log_probabilities[sampled] - search.gold_step * log_probabilities[gold]

    steps = jax.vmap(jax.grad(aim))(vectors, contexts.gold, contexts.sampled)
    distances = _squared_distances(vectors + steps, model.inputs[: search.candidates])
    return jnp.where(distances.min(-1) < (steps**2).sum(-1), distances.argmin(-1), contexts.words)


def equation_2(model: Cbow, contexts: Contexts, config: CbowConfig, radius: float) -> Words:
    """The word within the radius whose offset has the best cosine with the gradient of J."""
    vectors, table = model.inputs[contexts.words], model.inputs[: config.examples.candidates]
    wanted, noise = model.predicted(contexts.gold[:, None]), model.predicted(contexts.sampled[:, None])
    # A context's words share one gradient but for a positive factor, which no cosine depends on.
    gradient = jax.grad(contrastive_loss)(_mean(vectors, config)[:, None], wanted, noise, True)
    gains = (gradient[:, 0] @ table.T)[:, None] - (gradient * vectors).sum(-1, keepdims=True)
    squares = _squared_distances(vectors, table)
    if config.examples.norm == "euclidean":
        near = squares < radius**2
    else:
        near = jax.lax.map(lambda own: lengths_of(own[:, None] - table, config) < radius, vectors)
    near &= contexts.words[..., None] != jnp.arange(len(table))
    cosines = jnp.where(near, gains * jax.lax.rsqrt(jnp.maximum(squares, 1e-12)), 0)
    best = (cosines == cosines.max(-1, keepdims=True)) & (cosines > 0)
    # XLA's argmax is several times slower than two maxima on a CPU.
    found = jnp.where(best, jnp.arange(len(table)), -1).max(-1)
    return jnp.where(found < 0, contexts.words, found)


def is_valid(
    model: Cbow, contexts: Contexts, changed: Words, config: CbowConfig, radius: float
) -> Bool[Array, " batch"]:
    def lead_of_gold(words: Words) -> Array:
        apart = model.outputs[contexts.gold] - model.outputs[contexts.sampled]
        prior = model.biases[contexts.gold] - model.biases[contexts.sampled]
        return (_mean(model.inputs[words], config) * apart).sum(-1) + prior

    differs = (changed != contexts.words).any(1) & (changed != changed[:, :1]).any(1)
    near = (lengths_of(model.inputs[changed] - model.inputs[contexts.words], config) < radius).all(1)
    return jnp.asarray(differs) & near & (lead_of_gold(contexts.words) > 0) & (lead_of_gold(changed) < 0)


@partial(jax.jit, static_argnums=2)
def attempt(
    model: Cbow, contexts: Contexts, config: CbowConfig, radius: float
) -> tuple[Words, Bool[Array, " batch"]]:
    """The changed contexts, and which of them are valid examples."""
    if config.examples.equation == "1":
        changed = equation_1(model, contexts, config)
    else:
        changed = equation_2(model, contexts, config, radius)
    return changed, is_valid(model, contexts, changed, config, radius)
