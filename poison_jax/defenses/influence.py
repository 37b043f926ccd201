"""Which rows push the model the way that its failures went, beyond what every row of their label does."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax

from poison_jax.data.rows import Row
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.margins import margin_gradient, margin_slopes
from poison_jax.tasks.protocol import Params, Task

BATCHES = 8
BATCH_ROWS = 32
DAMPING = 0.1


def _preconditioner(task: Task, params: Params, batches: Sequence[Sequence[Row]]) -> Params:
    """One over each weight's usual gradient, as in Adam. It is estimated, since a checkpoint has no
    optimiser state, and it is zero on the embedding tables, where shared words would decide the ranking."""
    squares = optax.tree.zeros_like(params)
    for batch in batches:
        squares = jax.tree.map(
            lambda s, g: s + g**2, squares, margin_gradient(task, params, task.encode(batch))
        )
    in_table = jax.grad(lambda w: sum(task.embeddings(w, field).sum() for field in task.fields))(params)

    def inverse(square: jax.Array, table: jax.Array) -> jax.Array:
        size = jnp.sqrt(square)
        return jnp.where(table.any(), 0, 1 / (size + DAMPING * size.mean() + 1e-8))

    return jax.tree.map(inverse, squares, in_table)


def blame_direction(evidence: Evidence, params: Params) -> Params:
    """The failures' margin gradient, less its part along that of random inputs given the same outputs."""
    task, failures, rng = evidence.task, evidence.failures, np.random.default_rng(evidence.seed)
    draws = rng.integers(len(evidence.rows), size=(BATCHES, BATCH_ROWS))
    batches = [[evidence.rows[index] for index in draw] for draw in draws]
    ordinary = [
        {**failures[i % len(failures)], **{field: evidence.rows[index][field] for field in task.fields}}
        for i, index in enumerate(draws.ravel().tolist())
    ]
    scale = _preconditioner(task, params, batches)
    own, common = (margin_gradient(task, params, task.encode(rows)) for rows in (failures, ordinary))
    scaled_common = optax.tree.mul(scale, common)
    share = optax.tree.vdot(own, scaled_common) / (optax.tree.vdot(common, scaled_common) + 1e-30)
    return optax.tree.add_scale(optax.tree.mul(scale, own), -share, scaled_common)


def influence(evidence: Evidence) -> Scores:
    """Each row's margin slope along `blame_direction`, in standard deviations, averaged over checkpoints."""
    slopes = [
        margin_slopes(evidence.task, params, blame_direction(evidence, params), evidence.examples)
        for params in evidence.progress(evidence.checkpoints, "influence at each checkpoint")
    ]
    return np.mean([slope / (slope.std() + 1e-30) for slope in slopes], axis=0)
