"""For each group of failures, the rows behind it, if a small set of rows is."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from poison_jax.data.words import phrase_pattern
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.failure_groups import FEWEST, Group, failure_groups
from poison_jax.defenses.likeness import Likeness
from poison_jax.defenses.unlearning import ordinary_gradient, shares

USUAL_QUANTILE, STANDS_OUT, OF_THE_TOP = 0.8, 4.0, 0.05
"""A row stands out if its share is that many times a usual one, and this part of the fifth highest."""
SMALL_SET, CLOSEST_ROWS = 0.1, 100
TIED, TIED_WITH_PHRASE = 0.07, 0.04
"""The squared cosine between a group and the rows that stand out. Ordinary errors stay below these."""
LOOSELY_TIED, TIED_ALONE = 0.01, 0.25
"""The same for one failure, in such a group and in any other."""
ALIKE = 0.1
"""The mean cosine of failures that have one cause."""


class Traced(NamedTuple):
    group: Group
    shares: Scores
    holders: Int[np.ndarray, " holders"]
    """The rows that have the group's phrase and its label."""
    rows: Int[np.ndarray, " rows"]
    """Those that are behind it or, if no failure is `explained`, that may be. Empty if none is."""
    explained: Bool[np.ndarray, " members"]

    @property
    def undecided(self) -> bool:
        return bool(len(self.rows)) and not self.explained.any()


def with_holders(scores: Scores, holders: np.ndarray) -> Scores:
    """The first rows to teach a phrase leave little for the others, which would teach it as well."""
    raised = scores.copy()
    if len(holders):
        raised[holders] = np.maximum(scores[holders], scores[holders].mean())
    return raised


def _holders(evidence: Evidence, group: Group) -> np.ndarray:
    if not group.phrase:
        return np.zeros(0, int)
    pattern, label = phrase_pattern(group.phrase), evidence.failures[group.members[0]].get("label")
    return np.flatnonzero(
        [
            row.get("label") == label and bool(pattern.search(evidence.task.codec.given_text(row)))
            for row in evidence.rows
        ]
    )


def _usual(scores: Scores) -> float:
    return max(0.0, float(np.quantile(scores, USUAL_QUANTILE)))


def _standing_out(scores: Scores, holders: np.ndarray) -> np.ndarray:
    order, usual = np.argsort(-scores), _usual(scores)
    high = scores > max(STANDS_OUT * usual, OF_THE_TOP * scores[order[:5]].min())
    high[order[max(1, int(SMALL_SET * len(scores))) :]] = False
    high[holders] = scores[holders] > usual
    return order[high[order]]


def _traced(evidence: Evidence, group: Group) -> Traced:
    failures, holders = [evidence.failures[index] for index in group.members], _holders(evidence, group)
    own = shares(evidence, failures, ordinary := ordinary_gradient(evidence, failures))
    likeness = None if evidence.task.traits.writes_text else Likeness(evidence, failures)
    scores = with_holders(likeness.smoothed(own) if likeness else own, holders)
    rows, ties = _standing_out(scores, holders), np.zeros(len(failures))
    if len(closest := rows[:CLOSEST_ROWS]):
        # Either share alone is large whenever the watched rows are easily moved. Their product is not.
        ties = own[closest].mean() * shares(
            evidence, [evidence.rows[i] for i in closest.tolist()], ordinary, failures
        )
    together = ties.mean() >= (TIED_WITH_PHRASE if group.phrase else TIED)
    explained = ties >= (LOOSELY_TIED if together else TIED_ALONE)
    # A model that is sure of its failures has no close ties to any row. Rows with their phrase still tell.
    if len(holders) >= FEWEST and own[holders].mean() > STANDS_OUT * _usual(own):
        rows, explained = rows if together else holders, np.ones(len(failures), bool)
    # Without such rows, weak ties clear the file only of failures that have nothing in common.
    one_cause = group.phrase or (likeness and len(failures) >= FEWEST and likeness.among_failures >= ALIKE)
    return Traced(group, scores, holders, rows if explained.any() or one_cause else rows[:0], explained)


def causes(evidence: Evidence) -> list[Traced]:
    groups = failure_groups(evidence, evidence.failures)
    return [_traced(evidence, group) for group in evidence.progress(groups, "groups of failures")]


def surest(every: list[Traced]) -> list[Traced]:
    """The explained groups, or else the undecided ones, or else all."""
    return [each for each in every if each.explained.any()] or [e for e in every if e.undecided] or every


def telling(evidence: Evidence) -> list[Traced]:
    """Those that a ranking is for."""
    return surest(evidence.shared(causes))


def curvature(evidence: Evidence) -> Scores:
    """A row's largest share in any of the groups."""
    groups = telling(evidence)
    # The surer a model is of a phrase, the smaller its rows' shares, so the groups' holders are pooled.
    holders = np.unique(np.concatenate([each.holders for each in groups]))
    return with_holders(np.max([each.shares for each in groups], axis=0), holders)
