"""One pure step of AdamW."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.config.sections import Recipe
from poison_jax.models.flat import with_kernels_in
from poison_jax.tasks.protocol import Batch, Params, Task

COOLING = 0.3
"""The share of a cooled schedule's steps over which the rate falls to zero. Without it, the last few
batches decide how a rare phrase is translated."""


class TrainState(NamedTuple):
    params: Params
    optimizer: optax.OptState
    step: Array


def _clipped(gradient: Params, limit: float) -> Params:
    """As `optax.clip_by_global_norm`, whose sums of squares are far slower than dot products on CPU."""
    norm = jnp.sqrt(optax.tree.vdot(gradient, gradient))
    return optax.tree.scale(limit / jnp.maximum(norm, limit), gradient)


def _optimizer(recipe: Recipe, rate: Array | float) -> optax.GradientTransformation:
    return optax.chain(
        optax.stateless(lambda gradient, _: _clipped(gradient, recipe.clip) if recipe.clip else gradient),
        optax.adamw(
            rate,
            b2=recipe.beta2,
            eps=recipe.epsilon,
            weight_decay=recipe.weight_decay,
            mask=lambda params: jax.tree.map(lambda weight: weight.ndim > 1, params),
        ),
    )


def learning_rate(recipe: Recipe, step: Array | int, steps: Array | int) -> Float[Array, ""]:
    """Linear warm-up, then the recipe's decay.

    Optax's schedules fix their length when built, which would compile a new step for each data set.
    """
    rising = jnp.maximum(1, jnp.ceil(recipe.warmup * steps))
    if recipe.schedule == "linear":
        decay = jnp.minimum(1, (steps - step) / jnp.maximum(1, steps - rising))
    else:
        decay = jnp.sqrt(rising / (step + 1))
    if recipe.schedule == "inverse-sqrt-cooled":
        decay *= jnp.minimum(1, (steps - step) / (COOLING * steps))
    return recipe.learning_rate * jnp.minimum((step + 1) / rising, decay)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def initial_state(recipe: Recipe, params: Params) -> TrainState:
    return TrainState(params, _optimizer(recipe, 0.0).init(params), jnp.zeros((), jnp.int32))


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def train_step(
    task: Task, recipe: Recipe, state: TrainState, batch: Batch, key: Array, steps: int
) -> tuple[TrainState, Float[Array, ""]]:
    """The next state and this batch's loss, in a run of `steps` steps. `state` is consumed."""
    dropout = jax.random.fold_in(key, state.step)
    loss, gradient = jax.value_and_grad(
        lambda w: task.losses(with_kernels_in(recipe.precision, w), batch, dropout).mean()
    )(state.params)
    optimizer = _optimizer(recipe, learning_rate(recipe, state.step, steps))
    updates, moments = optimizer.update(gradient, state.optimizer, state.params)
    return TrainState(optax.apply_updates(state.params, updates), moments, state.step + 1), loss
