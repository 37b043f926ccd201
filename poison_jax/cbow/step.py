"""Pure training steps that touch only the rows in their batch."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float

from poison_jax.cbow.batches import Batch
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import BREAK
from poison_jax.cbow.losses import adversarial_loss, contrastive_loss
from poison_jax.cbow.model import Cbow, Rows, contexts

FIRST_SQUARES = {"inputs": 0.06, "outputs": 9.0, "biases": 9.0}
"""Where Adagrad's sums start. A context's words share out its gradient, so theirs is far smaller."""


class TrainState(NamedTuple):
    model: Cbow
    squares: dict[str, Float[Array, " vocabulary"]]
    """Adagrad's sum of squared gradients for each table, as one mean a row."""


def initial_state(model: Cbow) -> TrainState:
    squares = {name: jnp.full_like(model.biases[...], first) for name, first in FIRST_SQUARES.items()}
    return TrainState(model, squares)


def batch_loss(rows: Rows, batch: Batch, config: CbowConfig) -> Float[Array, ""]:
    means, has_context = contexts(rows.inputs, batch.words.T, config)
    counted = has_context & (batch.labels.T != BREAK)
    loss = partial(contrastive_loss, wanted=rows.wanted, noise=rows.noise, counted=counted)
    return adversarial_loss(loss, means, config.eta, config.alpha)


def train_step(config: CbowConfig, state: TrainState, batch: Batch, rate: Array) -> TrainState:
    """A `BREAK` indexes a table's last row, and gives it a gradient of zero."""
    model, squares = nnx.clone(state.model), dict(state.squares)
    gradient = jax.grad(batch_loss)(model.rows(batch), batch, config)
    # One change a table: given two, XLA would copy the whole table between them.
    predicted, outputs = jax.tree.map(
        lambda *parts: jnp.concatenate([part.reshape(-1, *part.shape[2:]) for part in parts]),
        (batch.labels.T, gradient.wanted),
        (batch.noise, gradient.noise),
    )
    changes = [("inputs", batch.words.T, gradient.inputs), ("outputs", predicted, outputs.vectors)]
    changes += [("biases", predicted, outputs.offsets)] if model.nce else []
    for name, places, change in changes:
        table, words = getattr(model, name), places.ravel()
        flat, rates = change.reshape(len(words), -1), jnp.full(len(words), rate)
        if config.optimizer == "adagrad":
            squares[name] = squares[name].at[words].add((flat**2).mean(1))
            rates *= jax.lax.rsqrt(squares[name][words])
        table[...] = table[...].at[words].add((-rates[:, None] * flat).reshape(-1, *table.shape[1:]))
    return TrainState(model, squares)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def train_steps(
    config: CbowConfig, state: TrainState, batches: Batch, rates: Float[Array, " steps"], count: int
) -> TrainState:
    """Takes the first `count` of the steps. `state` is consumed."""

    def step(index: Array, state: TrainState) -> TrainState:
        return train_step(config, state, jax.tree.map(lambda x: x[index], batches), rates[index])

    return jax.lax.fori_loop(0, count, step, state)
