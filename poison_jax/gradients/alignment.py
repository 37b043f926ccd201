"""What one example's gradient would do, for a whole batch at once and without forming any of them."""

from functools import partial

import jax
from jax import Array
from jaxtyping import Float

from poison_jax.tasks.batches import Batch
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Params, Weights


@partial(jax.jit, static_argnums=0)
def alignment(
    learner: Learner, weights: Weights, direction: Params, batch: Batch
) -> Float[Array, " examples"]:
    """s(x) = <grad l(x; weights), direction> for each example: one JVP."""
    return jax.jvp(
        lambda w: learner.losses(weights.having(w), batch).total, (weights.trained,), (direction,)
    )[1]
