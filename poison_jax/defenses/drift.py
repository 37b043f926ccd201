"""A model has to learn something apart for poison rows, and that shows in their states."""

import numpy as np

from poison_jax.defenses.clusters import trained_states, untrained_states
from poison_jax.defenses.evidence import Evidence, Scores

RIDGE = 0.3
FEWEST_ROWS_A_WEIGHT = 2


def _residuals(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    before, after = before - before.mean(0), after - after.mean(0)
    gram = before.T @ before + RIDGE * np.eye(before.shape[1], dtype=before.dtype)
    return after - before @ np.linalg.solve(gram, before.T @ after)


def drift(evidence: Evidence) -> Scores:
    """How far a row's trained state lies from what its label and its untrained state predict.

    The prediction is linear. Labels with too few rows to fit one each share one.
    """
    before, after = evidence.shared(untrained_states), evidence.shared(trained_states)
    residuals = _residuals(before, after)
    for label, count in enumerate(np.bincount(evidence.classes)):
        own = evidence.classes == label
        if count >= FEWEST_ROWS_A_WEIGHT * before.shape[1]:
            residuals[own] = _residuals(before[own], after[own])
        elif count > 1:
            residuals[own] -= residuals[own].mean(0)
    return np.linalg.norm(residuals, axis=1)
