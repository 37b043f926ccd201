"""What one example's gradient would do, for a whole batch at once and without forming any of them."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from poison_jax.tasks.protocol import Batch, Params, Task, zero_offsets


@partial(jax.jit, static_argnums=0)
def alignment(task: Task, params: Params, direction: Params, batch: Batch) -> Float[Array, " examples"]:
    """s(x) = <grad l(x; params), direction> for each example: one JVP."""
    return jax.jvp(lambda w: task.losses(w, batch).total, (params,), (direction,))[1]


@partial(jax.jit, static_argnums=0)
def input_gradient_norm(task: Task, params: Params, batch: Batch) -> Float[Array, " examples"]:
    """The size of each example's gradient at its token embeddings.

    It stands in for the size of the example's whole gradient, and takes one backward pass a batch.
    """
    gradients = jax.grad(lambda offsets: task.losses(params, batch, offsets=offsets).total.sum())(
        zero_offsets(task, params, batch)
    )
    squares = [
        jax.ops.segment_sum((gradients[field] ** 2).sum(-1).ravel(), text.owners.ravel(), len(batch.present))
        for field, text in batch.fields.items()
    ]
    return jnp.sqrt(sum(squares))
