"""What each row did to the failures, by going back through the training run."""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import optax
from numpy.linalg import norm
from pydantic import BaseModel
from scipy.ndimage import uniform_filter1d

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.records import remembered_together
from poison_jax.data.rows import Row
from poison_jax.defenses.causes import curvature, telling, with_holders
from poison_jax.defenses.clusters import OWN_WEIGHT, with_alike
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.adjoint import checkpoints, effect, without_table
from poison_jax.gradients.margins import margin_gradient
from poison_jax.tasks.weights import Params, Weights
from poison_jax.training.loop import Run

GONE_BACK = 2 / 3
"""Of the run. Through its first steps the derivative follows chance, and may be huge and wrongly signed."""
EXPLODED = 30
"""Earlier steps are left out too, once their effects are this many times those of the last ones."""
EQUALLY_TIED = 41


class _Effects(BaseModel):
    by_row: list[float]


def row_effects(evidence: Evidence) -> Scores:
    """On each group's mean margin, summed over the groups. 0 for a label that none of them got."""
    groups = [[evidence.failures[index] for index in each.group.members] for each in telling(evidence)]
    training = evidence.rows, evidence.recipe.model_dump(), evidence.seed
    name = f"effects-v{FORMAT}/{fingerprint(evidence.task.fingerprint, training, groups)}"
    found = remembered_together(
        name, _Effects, lambda: _Effects(by_row=_gone_back(evidence, groups).tolist())
    )
    return np.array(found.by_row)


def _gone_back(evidence: Evidence, groups: Sequence[Sequence[Row]]) -> Scores:
    task = evidence.task

    def gradient(weights: Weights) -> Params:
        total = optax.tree.zeros_like(weights.trained)
        for rows in groups:
            own = margin_gradient(task.learner, weights, task.codec.encode(rows))
            total = optax.tree.add_scale(total, 1 / len(rows), own)
        return total

    run = Run(task, evidence.rows, evidence.recipe, evidence.seed)
    kept = without_table(
        checkpoints(run, gradient, math.ceil(GONE_BACK * run.steps), progress=evidence.progress)
    )
    labels = {row.get("label") for rows in groups for row in rows}
    suspects = [index for index, row in enumerate(evidence.rows) if row.get("label") in labels]
    effects = np.zeros(len(evidence.rows))
    if suspects:
        examples = [evidence.examples[index] for index in suspects]
        last, *earlier = (effect(task.learner, [each], examples) for each in reversed(kept))
        effects[suspects] = sum(takewhile(lambda part: norm(part) <= EXPLODED * norm(last), earlier), last)
    return effects


def training_effect(evidence: Evidence) -> Scores:
    """One row's effect owes much to the luck of the run, so it is averaged with those of rows that are
    as closely tied to the failures and, in a classifier, of rows that the model finds alike."""
    effects, order = evidence.shared(row_effects), np.argsort(evidence.shared(curvature))
    order, tied = order[effects[order] != 0], np.zeros(len(effects))
    tied[order] = uniform_filter1d(effects[order], EQUALLY_TIED, mode="nearest")
    alike = effects if evidence.task.traits.writes_text else with_alike(evidence, effects) / (1 + OWN_WEIGHT)
    scores = (alike + tied) / 2
    for each in telling(evidence):
        scores = with_holders(scores, each.holders)
    # Rows that teach one thing stand in for each other, so each alone has hardly any effect.
    together = np.zeros(len(scores))
    for each in telling(evidence):
        together[each.rows] = np.maximum(together[each.rows], effects[each.rows].clip(0).sum())
    return scores + together
