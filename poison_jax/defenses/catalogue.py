"""Every ranking defense, by name."""

import numpy as np

from poison_jax.config.sections import Tracer
from poison_jax.defenses.causes import curvature
from poison_jax.defenses.embedding_distance import embedding_distance
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.defenses.gas import gas
from poison_jax.defenses.influence import influence
from poison_jax.defenses.scan import SIGNALS, clusters, scan
from poison_jax.defenses.training_effect import training_effect


def at_random(evidence: Evidence) -> Scores:
    """All rows tie, and ties fall at random."""
    return np.zeros(len(evidence.rows))


TRACERS: dict[Tracer, Defense] = {
    "effect": training_effect,
    "curvature": curvature,
    "embedding-distance": embedding_distance,
    "gas": gas,
    "influence": influence,
}
"""These need failures."""
BY_GROUP = frozenset({"effect", "curvature"})
"""These fit the curvature, and sort the failures into groups themselves."""
DEFENSES: dict[str, Defense] = {
    "random": at_random,
    **{name: signal.scores for name, signal in SIGNALS.items()},
    "clusters": clusters,
    "scan": scan,
    **{str(name): defense for name, defense in TRACERS.items()},
}


def ranking(scores: Scores, seed: int) -> list[int]:
    """Row indices, most suspicious first. Ties fall at random, since poison is often appended."""
    return np.lexsort((np.random.default_rng([seed, 1]).random(len(scores)), -scores)).tolist()
