"""Section 6 of Wallace et al. (2021): poison may lie near the inputs that it made the model get wrong."""

from scipy.spatial.distance import cdist

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.tasks import readings


def embedding_distance(evidence: Evidence) -> Scores:
    """Minus the L2 distance from each row's final [CLS] state to the nearest failure's."""
    task, count = evidence.task, len(evidence.rows)
    examples = [*evidence.examples, *task.encode(evidence.failures)]
    features = readings.features(task, evidence.checkpoints[-1], examples)
    return -cdist(features[:count], features[count:]).min(1)
