"""Which rows push the model the way that its failures went, beyond what every row of their label does."""

from collections.abc import Sequence
from itertools import chain, cycle

import jax
import jax.numpy as jnp
import numpy as np
import optax

from poison_jax.data.rows import Row
from poison_jax.defenses.clusters import with_alike
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.cosines import gradient_cosines
from poison_jax.gradients.margins import margin_gradient
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import TABLE, Params, Weights

BATCHES = 8
BATCH_ROWS = 32
DAMPING = 0.1


def _preconditioner(task: Task, weights: Weights, batches: Sequence[Sequence[Row]]) -> Params:
    """One over each weight's usual gradient, as in Adam. It is estimated, since a checkpoint has no
    optimiser state, and it is zero on the token table, where shared words would decide the ranking."""
    squares = optax.tree.zeros_like(weights.trained)
    for batch in batches:
        squares = jax.tree.map(
            lambda s, g: s + g**2, squares, margin_gradient(task.learner, weights, task.codec.encode(batch))
        )

    def inverse(square: jax.Array) -> jax.Array:
        size = jnp.sqrt(square)
        return 1 / (size + DAMPING * size.mean() + 1e-8)

    return {name: jnp.zeros_like(s) if name == TABLE else inverse(s) for name, s in squares.items()}


def _draws(evidence: Evidence) -> list[list[Row]]:
    draws = np.random.default_rng(evidence.seed).integers(len(evidence.rows), size=(BATCHES, BATCH_ROWS))
    return [[evidence.rows[index] for index in draw.tolist()] for draw in draws]


def _scales(evidence: Evidence) -> list[Params]:
    return [_preconditioner(evidence.task, weights, _draws(evidence)) for weights in evidence.checkpoints]


def _blame_direction(evidence: Evidence, weights: Weights, scale: Params) -> Params:
    """The failures' margin gradient, less its part along that of random inputs given the same labels."""
    task, failures = evidence.task, evidence.failures
    ordinary = [
        {**row, "label": failure.get("label")}
        for failure, row in zip(cycle(failures), chain(*_draws(evidence)))
    ]
    own, common = (
        margin_gradient(task.learner, weights, task.codec.encode(rows)) for rows in (failures, ordinary)
    )
    scaled_common = optax.tree.mul(scale, common)
    share = optax.tree.vdot(own, scaled_common) / (optax.tree.vdot(common, scaled_common) + 1e-30)
    return optax.tree.add_scale(optax.tree.mul(scale, own), -share, scaled_common)


def influence(evidence: Evidence) -> Scores:
    """How nearly a step on each row points toward the failures, averaged over checkpoints and alike rows.

    Rows whose label no failure got come last.
    """
    labels = {failure.get("label") for failure in evidence.failures}
    suspects = [index for index, row in enumerate(evidence.rows) if row.get("label") in labels]
    if not suspects:
        return np.zeros(len(evidence.rows))
    examples, total = [evidence.examples[index] for index in suspects], np.zeros(len(suspects))
    checkpoints = list(zip(evidence.checkpoints, evidence.shared(_scales), strict=True))
    for weights, scale in evidence.progress(checkpoints, "influence at each checkpoint"):
        pushes = -gradient_cosines(
            evidence.task.learner, weights, _blame_direction(evidence, weights, scale), examples
        )
        total += (pushes - pushes.mean()) / (pushes.std() + 1e-30)
    scores = np.full(len(evidence.rows), total.min() - 1)
    scores[suspects] = total
    # A model that writes text groups rows by their wording, which poison shares with clean rows.
    return scores if evidence.task.traits.writes_text else with_alike(evidence, scores)
