"""Poison rows work by being alike to the model, so a row is judged with those that it resembles.

Odd rows that are innocent are each odd in their own way, and their neighbours are ordinary.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy.stats import rankdata

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.nearest import nearest
from poison_jax.tasks.states import late_states, unit

ALIKE = 10
OWN_WEIGHT = 0.3


def surprisal(scores: Scores) -> Scores:
    """Minus the logarithm of the share of rows that score as high, which puts any score on one scale."""
    return -np.log1p(-(rankdata(scores) - 0.5) / len(scores))


def surprisal_by_label(evidence: Evidence, scores: Scores) -> Scores:
    """Among the rows of each label, or else a rare label's rows would all seem odd."""
    found = np.zeros(len(scores))
    for label in np.unique(evidence.classes):
        found[evidence.classes == label] = surprisal(scores[evidence.classes == label])
    return found


def untrained_states(evidence: Evidence) -> Float[np.ndarray, "rows width"]:
    params = evidence.untrained()
    return late_states(evidence.task.learner, params, evidence.examples)


def trained_states(evidence: Evidence) -> Float[np.ndarray, "rows width"]:
    return late_states(evidence.task.learner, evidence.rounded(evidence.checkpoints[-1]), evidence.examples)


def whitening(
    states: Float[np.ndarray, "rows width"], ridge: float = 1.0
) -> Float[np.ndarray, "width width"]:
    """As they are, the label or the length would be all that states show."""
    states = states - states.mean(0)
    variances, axes = np.linalg.eigh(states.T @ states)
    return axes / np.sqrt(np.abs(variances) + ridge * variances.mean() + 1e-12)


def whitened(states: Float[np.ndarray, "rows width"]) -> Float[np.ndarray, "rows width"]:
    return unit((states - states.mean(0)) @ whitening(states))


def whitened_states(evidence: Evidence) -> Float[np.ndarray, "rows width"]:
    return whitened(evidence.shared(trained_states))


def alike_rows(evidence: Evidence) -> Int[np.ndarray, "rows alike"]:
    """Each row's nearest rows of its own label."""
    vectors = evidence.shared(whitened_states)
    alike = np.zeros((len(vectors), ALIKE), int)
    for label in np.unique(evidence.classes):
        members = np.flatnonzero(evidence.classes == label)
        alike[members] = members[nearest(vectors[members], ALIKE)]
    return alike


def with_alike(evidence: Evidence, scores: Scores) -> Scores:
    """The mean score of a row's nearest rows, and a part of its own."""
    return scores[evidence.shared(alike_rows)].mean(1) + OWN_WEIGHT * scores
