"""Section 6 of Wallace et al. (2021): poison may lie near the inputs that it made the model get wrong."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist

from poison_jax.data.rows import Row
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.tasks import states
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights


def embedding_distance(evidence: Evidence) -> Scores:
    """Minus the L2 distance from each row's final [CLS] state to the nearest failure's."""
    task, count = evidence.task, len(evidence.rows)
    examples = [*evidence.examples, *task.codec.encode(evidence.failures)]
    features = states.features(task.learner, evidence.rounded(evidence.checkpoints[-1]), examples)
    return -cdist(features[:count], features[count:]).min(1)


def principal_plane(task: Task, weights: Weights, rows: Sequence[Row]) -> Float[np.ndarray, "rows 2"]:
    """Figure 6: the rows' final [CLS] states on their first two principal components."""
    features = states.features(task.learner, weights, task.codec.encode(rows))
    centred = features - features.mean(0)
    return centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
