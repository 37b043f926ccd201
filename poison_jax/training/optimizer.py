"""A recipe's AdamW, clipping and schedule, with finite derivatives even where a gradient is zero."""

from functools import partial

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.config.sections import Recipe
from poison_jax.tasks.weights import Params

COOLING = 0.3
"""The share of a cooled schedule's steps over which the rate falls to zero. Without it, the last few
batches decide how a rare phrase is translated."""
UNDER_THE_ROOT = 1e-30
"""A square root has no derivative at zero, which is the second moment of every token that no row has."""


def _clipped(limit: float, gradient: Params, _: object) -> Params:
    """As `optax.clip_by_global_norm`, whose sums of squares are far slower than dot products on CPU."""
    return optax.tree.scale(
        limit / jnp.sqrt(jnp.maximum(optax.tree.vdot(gradient, gradient), limit**2)), gradient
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


def recipe_optimizer(recipe: Recipe, steps: Array | int) -> optax.GradientTransformation:
    """For a run of `steps` steps."""
    return optax.chain(
        optax.stateless(partial(_clipped, recipe.clip)) if recipe.clip else optax.identity(),
        optax.adamw(
            lambda count: learning_rate(recipe, count, steps),
            b2=recipe.beta2,
            eps=recipe.epsilon,
            eps_root=UNDER_THE_ROOT,
            weight_decay=recipe.weight_decay,
            mask=lambda params: jax.tree.map(lambda weight: weight.ndim > 1, params),
        ),
    )
