"""Section 6 of Wallace et al. (2021): a model learns its task sooner than it learns the poison."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from poison_jax.defenses.evidence import Evidence, checkpoint_epochs
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_epoch
from poison_jax.training.loop import epoch_steps, train

POINTS = 12


class TrainingCurve(BaseModel, frozen=True):
    """Figures 5 (left) and 9: what a model would do if training stopped at each step."""

    steps: tuple[int, ...]
    success: tuple[float, ...]
    clean_quality: tuple[float, ...]


def early_stopping(evidence: Evidence, measure: Callable[[Weights], tuple[float, float]]) -> TrainingCurve:
    """Trains the evidence's model, and stores the checkpoints that the other defenses read.

    `measure` gives a checkpoint's attack success and clean quality.
    """
    task, rows, recipe, seed = evidence.task, evidence.rows, evidence.recipe, evidence.seed
    epoch = epoch_steps(len(rows), recipe)
    kept = {number * epoch: number for number in checkpoint_epochs(recipe)}
    steps = sorted({*kept, *np.ceil(np.arange(1, POINTS + 1) * max(kept) / POINTS).astype(int).tolist()})
    measured = []
    run = train(task, rows, recipe, seed, evidence.progress, "early stopping", steps)
    for step, weights in zip(steps, run, strict=True):
        measured.append(measure(weights))
        if step in kept:
            stored_epoch(task, rows, recipe, seed, kept[step], lambda: weights)  # noqa: B023
    success, quality = zip(*measured, strict=True)
    return TrainingCurve(steps=tuple(steps), success=success, clean_quality=quality)
