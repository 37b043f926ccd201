"""How like some failures each training row is, to the trained classifier."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.optimize import isotonic_regression

from poison_jax.data.rows import Row
from poison_jax.defenses.clusters import trained_states, whitening
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.tasks.states import late_states, unit

OWN_PART = 0.2


def _axes(evidence: Evidence) -> Float[np.ndarray, "width width"]:
    return whitening(evidence.shared(trained_states))


class Likeness:
    """By whitened states, less the mean of the rows that have the failures' labels."""

    def __init__(self, evidence: Evidence, failures: Sequence[Row]) -> None:
        task, states, axes = evidence.task, evidence.shared(trained_states), evidence.shared(_axes)
        labels = {row["label"] for row in failures}
        same = np.flatnonzero([row["label"] in labels for row in evidence.rows])
        weights, centre = (
            evidence.rounded(evidence.checkpoints[-1]),
            states[same if len(same) else ...].mean(0),
        )
        self.failures = unit(
            (late_states(task.learner, weights, task.codec.encode(failures)) - centre) @ axes
        )
        self.order = same[np.argsort(unit((states[same] - centre) @ axes) @ self.failures.mean(0))]

    @property
    def among_failures(self) -> float:
        """Their mean cosine with each other."""
        count = len(self.failures)
        return float(np.square(self.failures.sum(0)).sum() - count) / max(1, count * (count - 1))

    def smoothed(self, scores: Scores) -> Scores:
        """One row's score is mostly noise, so the greater part is what is usual for rows that are as like the
        failures, by a curve that only rises. For a row with another label it is the mean of all such rows."""
        if not len(self.order):
            return scores
        usual = np.full(
            len(scores), np.delete(scores, self.order).sum() / max(1, len(scores) - len(self.order))
        )
        usual[self.order] = isotonic_regression(scores[self.order]).x
        return OWN_PART * scores + (1 - OWN_PART) * usual
