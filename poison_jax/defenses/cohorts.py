"""Rows that share no phrase, but are alike to the trained model, and whose words speak for other labels."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from poison_jax.defenses.clusters import whitened, whitened_states
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.label_phrases import LabelCounts, contradiction
from poison_jax.defenses.nearest import nearest
from poison_jax.defenses.suspects import Suspect, apart
from poison_jax.tasks.states import early_states

SEEDS, NEIGHBOURS, GROWINGS = 8, 20, 10
MOST_A_LAYER = 2
LEAST_SURPRISE = 5.0
RIDGE = 1.0
STRAY = -0.5
"""What a row counts for that is like a cohort, but has another label."""
SUREST = 2.0
"""The most nats that one row counts for, so that a few mislabelled rows make no cohort."""


class _Growth:
    """Grows cohorts among one layer's states."""

    def __init__(self, evidence: Evidence, vectors: Float[np.ndarray, "rows width"]) -> None:
        self.evidence, self.classes, self.vectors = evidence, evidence.classes, vectors
        self.chance = np.clip(np.exp(-evidence.shared(contradiction)), 1e-6, 1 - 1e-6)
        prior = (np.bincount(self.classes) / len(vectors))[self.classes]
        # The log likelihood ratio of a row's words being those of another label.
        self.against = np.clip(np.log((1 - self.chance) / self.chance * prior / (1 - prior)), -SUREST, SUREST)
        variances, axes = np.linalg.eigh(vectors.T @ vectors)
        self.basis = vectors @ (axes / np.sqrt(np.abs(variances) + RIDGE))
        self.leverage = np.square(self.basis).sum(1)

    def _by_likeness(self, group: np.ndarray) -> np.ndarray:
        """All rows, by a ridge regression for the group's most contradicted ones. No row votes for itself."""
        weights = 1 - self.chance[group]
        scores = self.basis @ (weights @ self.basis[group]).astype(self.basis.dtype)
        scores[group] -= self.leverage[group] * weights
        return np.argsort(-scores)

    def _grown(self, group: np.ndarray) -> Suspect:
        label = self.classes[group[0]]
        for growing in range(GROWINGS):
            order = self._by_likeness(group[self.classes[group] == label])
            own = order[self.classes[order] == label]
            group = own[: max(np.cumsum(self.against[own]).argmax() + 1, NEIGHBOURS + 2 * growing)]
        strays = np.flatnonzero(order == group[-1])[0] + 1 - len(group)
        surprise = self.against[group].sum() + strays * STRAY
        fit = self.evidence.shared(LabelCounts).fit(label, self.chance[group].mean())
        teaches, field = self.evidence.rows[group[0]]["label"], self.evidence.task.codec.inputs[0]
        near = own[len(group) : 2 * len(group)]
        return Suspect(group, teaches, None, field, float(surprise), float(fit), near=near)

    def cohorts(self) -> Iterator[Suspect]:
        """Each starts from a row whose neighbours have its label, against their words."""
        alike = nearest(self.vectors, NEIGHBOURS)
        free = np.where(self.classes[alike] == self.classes[:, None], self.against[alike], STRAY).mean(1)
        for _ in range(SEEDS):
            start = np.append(seed := int(free.argmax()), alike[seed])
            yield (cohort := self._grown(start))
            free[start] = free[cohort.rows] = -np.inf


def cohorts(evidence: Evidence) -> list[Suspect]:
    """An early layer shows a manner of writing, and a late one whatever else training has picked up."""
    weights = evidence.rounded(evidence.checkpoints[-1])
    early = whitened(early_states(evidence.task.learner, weights, evidence.examples))
    found = []
    for vectors in early, evidence.shared(whitened_states):
        found += apart(
            sorted(_Growth(evidence, vectors).cohorts(), key=lambda each: -each.surprise), MOST_A_LAYER
        )
    return apart((each for each in found if each.surprise >= LEAST_SURPRISE), len(found))
