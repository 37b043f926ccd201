"""CBOW: a word is told from noise words by the mean of its neighbours' vectors."""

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

    inputs: Float[Array, "lanes length width"]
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
        return Rows(self.inputs[batch.words], self.predicted(batch.labels), self.predicted(batch.noise))

    def log_probabilities(self, context: Float[Array, " width"]) -> Float[Array, " vocabulary"]:
        return jax.nn.log_softmax(self.outputs[...] @ context + self.biases[...])


def closeness(distances: np.ndarray, config: CbowConfig) -> np.ndarray:
    """How much a word counts in the context of one that is this far away."""
    weights = config.window + 1 - distances if config.taper else 1
    return np.where((distances > 0) & (distances <= config.window), weights, 0).astype(np.float32)


def contexts(
    inputs: Float[Array, "lanes length width"], words: Array | np.ndarray, config: CbowConfig
) -> tuple[Float[Array, "lanes length width"], Bool[Array, "lanes length"]]:
    """The weighted mean of each place's neighbours on its line, and whether it has any."""
    places, lines = np.arange(words.shape[1]), jnp.cumsum(words == BREAK, axis=1)
    together = (lines[:, :, None] == lines[:, None, :]) & (words != BREAK)[:, None, :]
    weights = jnp.where(together, closeness(abs(places[:, None] - places), config), 0)
    totals = weights.sum(2, keepdims=True)
    return weights / jnp.maximum(totals, 1) @ inputs, totals[..., 0] > 0
