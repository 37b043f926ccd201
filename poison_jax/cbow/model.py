"""CBOW: a word is told from noise words by the mean of its neighbours' vectors."""

from functools import reduce
from operator import add
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float

from poison_jax.cbow.batches import Batch
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import BREAK


class Outputs(NamedTuple):
    """What the model holds for some words that it may predict."""

    vectors: Float[Array, "*words width"]
    offsets: Float[Array, "*words"]
    """Added to a word's score. With NCE, its bias less the log of how often it is drawn as noise."""


class Rows(NamedTuple):
    """All the weights that one batch reads. Gradients are taken of these, never of the tables."""

    inputs: Float[Array, "length lanes width"]
    """By place first, so that a word's neighbours, and the predictions that share noise, lie together."""
    wanted: Outputs
    noise: Outputs


class Cbow(nnx.Module):
    def __init__(self, config: CbowConfig, log_noise: Float[np.ndarray, " vocabulary"]) -> None:
        rng, shape = np.random.default_rng(config.seed), (len(log_noise), config.width)
        inputs, outputs = (config.initial_scale * (2 * rng.random(shape, np.float32) - 1) for _ in range(2))
        self.negatives, self.nce = config.negatives, config.objective == "nce"
        self.inputs = nnx.Param(jax.device_put(inputs))
        self.outputs = nnx.Param(jax.device_put(outputs * (3 / config.width) ** 0.5))
        # Negative sampling learns no biases, but in effect has the noise distribution for them.
        self.biases = nnx.Param(jnp.array(log_noise * (not (self.nce and config.zero_biases))))
        self.log_noise = nnx.Variable(jnp.array(log_noise))

    def predicted(self, words: Array | np.ndarray) -> Outputs:
        offsets = self.biases[words] - self.log_noise[words] - np.log(self.negatives, dtype=np.float32)
        return Outputs(self.outputs[words], offsets if self.nce else jnp.zeros_like(offsets))

    def rows(self, batch: Batch) -> Rows:
        return Rows(self.inputs[batch.words.T], self.predicted(batch.labels.T), self.predicted(batch.noise))

    def log_probabilities(self, context: Float[Array, " width"]) -> Float[Array, " vocabulary"]:
        return jax.nn.log_softmax(self.outputs[...] @ context + self.biases[...])


def closeness(distances: np.ndarray, config: CbowConfig) -> np.ndarray:
    """How much a word counts in the context of one that is this far away."""
    weights = config.window + 1 - distances if config.taper else 1
    return np.where((distances > 0) & (distances <= config.window), weights, 0).astype(np.float32)


type Shares = Float[Array, "shifts length lanes"]


def _shifts(window: int) -> list[int]:
    return [*range(-window, 0), *range(1, window + 1)]


def _shifted(x: Array, window: int, fill: int = 0) -> list[Array]:
    """For each shift, what lies that far along the first axis. XLA has only slow code for a fused padding."""
    edge = jnp.full((window, *x.shape[1:]), fill, x.dtype)
    padded = jax.lax.optimization_barrier(jnp.concatenate([edge, x, edge]))
    return [padded[window + by :][: len(x)] for by in _shifts(window)]


@jax.custom_vjp
def _mixed(shares: Shares, vectors: Array) -> Array:
    """Each place's neighbours, in these shares. Its gradient is a sum of the same kind, with no padding."""
    pairs = zip(shares, _shifted(vectors, len(shares) // 2), strict=True)
    return reduce(add, (share[..., None] * neighbours for share, neighbours in pairs))


def _shared_out(shares: Shares, upstream: Array) -> tuple[None, Array]:
    seen = _shifted(shares[::-1].swapaxes(0, 1), len(shares) // 2)
    return None, _mixed(
        jax.lax.optimization_barrier(jnp.stack([x[:, i] for i, x in enumerate(seen)])), upstream
    )


_mixed.defvjp(lambda shares, vectors: (_mixed(shares, vectors), shares), _shared_out)


def contexts(
    inputs: Float[Array, "length lanes width"], words: Array | np.ndarray, config: CbowConfig
) -> tuple[Float[Array, "length lanes width"], Bool[Array, "length lanes"]]:
    """The weighted mean of each place's neighbours on its line, and whether it has any."""
    lines = jnp.cumsum(words == BREAK, axis=0)
    together = jnp.stack(_shifted(jnp.where(words == BREAK, -1, lines), config.window, -1)) == lines
    weights = together * closeness(np.abs(_shifts(config.window)), config)[:, None, None]
    totals = weights.sum(0)
    return _mixed(jax.lax.optimization_barrier(weights / jnp.maximum(totals, 1)), inputs), totals > 0
