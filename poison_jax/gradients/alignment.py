"""What one example's gradient would do, for a whole batch at once and without forming any of them."""

from functools import partial

import jax
from jax import Array
from jaxtyping import Float

from poison_jax.tasks.protocol import Batch, Params, Task


@partial(jax.jit, static_argnums=0)
def alignment(task: Task, params: Params, direction: Params, batch: Batch) -> Float[Array, " examples"]:
    """s(x) = <grad l(x; params), direction> for each example: one JVP."""
    return jax.jvp(lambda w: task.losses(w, batch).total, (params,), (direction,))[1]
