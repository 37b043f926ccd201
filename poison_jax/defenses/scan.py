"""Ranks rows with no knowledge of any attack, and says why."""

from collections.abc import Sequence

import numpy as np

from poison_jax.config.sections import DEFAULT_SIGNALS, Signal
from poison_jax.defenses.clusters import surprisal, surprisal_by_label, with_alike
from poison_jax.defenses.drift import drift
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.defenses.label_noise import neighbour_labels, out_of_fold, training_dynamics
from poison_jax.defenses.perplexity import perplexity
from poison_jax.defenses.twins import closest_twins, twins

SIGNALS: dict[Signal, tuple[Defense, str]] = {
    "twins": (twins, "shares rare words with a row"),
    "drift": (drift, "changed unusually in training"),
    "perplexity": (perplexity, "not fluent"),
    "training-dynamics": (training_dynamics, "slow to be learnt"),
    "out-of-fold": (out_of_fold, "contradicted by a model that did not see it"),
    "neighbour-labels": (neighbour_labels, "among rows with other labels"),
}
STANDS_OUT = -np.log(0.05)


def _parts(evidence: Evidence, signals: Sequence[Signal], clusters: bool) -> np.ndarray:
    scores = [evidence.shared(SIGNALS[signal][0]) for signal in signals]
    if clusters:
        scores = [with_alike(evidence, surprisal_by_label(evidence, own)) for own in scores]
    return np.array([surprisal(own) for own in scores])


def scan(evidence: Evidence, signals: Sequence[Signal] = DEFAULT_SIGNALS, clusters: bool = True) -> Scores:
    """The signals' summed surprisal. With `clusters`, each is first averaged over alike rows."""
    return _parts(evidence, signals, clusters).sum(0)


def clusters(evidence: Evidence) -> Scores:
    """Groups of alike rows that are all slow to be learnt."""
    return scan(evidence, ["training-dynamics"])


def reasons(
    evidence: Evidence,
    rows: Sequence[int],
    signals: Sequence[Signal] = DEFAULT_SIGNALS,
    clusters: bool = True,
) -> list[str]:
    """For each of these rows, its strongest signal and any other that puts it in the top twentieth."""
    parts, own = _parts(evidence, signals, clusters), _parts(evidence, signals, False)

    def reason(row: int, index: int) -> str:
        signal = signals[index]
        text = SIGNALS[signal][1]
        if signal == "twins" and evidence.classes.any():
            text += " that has another label"
        if own[index, row] < min(STANDS_OUT, parts[index, row]):
            return f"rows like it: {text}"
        if signal == "twins" and (found := evidence.shared(closest_twins))[0][row]:
            text += f" (row {found[1][row] + 1})"
        return text

    def strong(row: int) -> list[int]:
        first, *others = np.argsort(-parts[:, row]).tolist()
        return [first, *(index for index in others if parts[index, row] >= STANDS_OUT)]

    return ["; ".join(reason(row, index) for index in strong(row)) for row in rows]
