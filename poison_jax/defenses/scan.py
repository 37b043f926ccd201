"""Ranks rows with no knowledge of any attack, and says why."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from poison_jax.config.sections import Signal
from poison_jax.defenses.clusters import surprisal, surprisal_by_label, with_alike
from poison_jax.defenses.drift import drift
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.defenses.findings import counted_suspects, doubtful, findings
from poison_jax.defenses.label_noise import neighbour_labels, out_of_fold, training_dynamics
from poison_jax.defenses.label_phrases import contradiction
from poison_jax.defenses.markers import markers
from poison_jax.defenses.perplexity import perplexity
from poison_jax.defenses.suspects import Suspect
from poison_jax.defenses.twins import closest_twins, twins
from poison_jax.tasks.task import Task


def by_suspicion(suspects: Sequence[Suspect], rows: int) -> Scores:
    scores = np.zeros(rows)
    for each in suspects:
        scores[each.rows] = np.maximum(scores[each.rows], each.suspicion)
    return scores


def repeats(evidence: Evidence) -> Scores:
    """By counting alone."""
    return by_suspicion(evidence.shared(counted_suspects), len(evidence.rows))


class Sign(NamedTuple):
    scores: Defense
    reason: str
    of_groups: bool = False
    """Such a score is not averaged over alike rows."""
    weight: float = 1.0


SIGNALS: dict[Signal, Sign] = {
    "contradiction": Sign(contradiction, "its words speak for another label"),
    "markers": Sign(markers, "has a token that goes with its label", of_groups=True, weight=3.0),
    "repeats": Sign(repeats, "has a phrase that many rows repeat", of_groups=True),
    "twins": Sign(twins, "shares rare words with a row"),
    "drift": Sign(drift, "changed unusually in training"),
    "perplexity": Sign(perplexity, "not fluent"),
    "training-dynamics": Sign(training_dynamics, "slow to be learnt"),
    "out-of-fold": Sign(out_of_fold, "contradicted by a model that did not see it"),
    "neighbour-labels": Sign(neighbour_labels, "among rows with other labels"),
}
IN_FINDING = {True: "in a finding", False: "one of many alike rows whose words speak for another label"}
STANDS_OUT = -np.log(0.05)


def _parts(evidence: Evidence, signals: Sequence[Signal], clusters: bool) -> np.ndarray:
    scores = [evidence.shared(SIGNALS[signal].scores) for signal in signals]
    if clusters:
        scores = [
            own if SIGNALS[signal].of_groups else with_alike(evidence, surprisal_by_label(evidence, own))
            for signal, own in zip(signals, scores, strict=True)
        ]
    return np.array([surprisal(own) for own in scores])


def usual_signals(task: Task) -> tuple[Signal, ...]:
    return (
        ("repeats",)
        if task.traits.writes_text
        else ("markers", "contradiction", "twins", "drift", "training-dynamics")
    )


def scan(evidence: Evidence, signals: Sequence[Signal] = (), clusters: bool = True) -> Scores:
    """The signals' summed surprisal, raised so that the rows of findings come first. With `clusters`, each
    signal is first averaged over alike rows."""
    signals = signals or usual_signals(evidence.task)
    scores = [SIGNALS[signal].weight for signal in signals] @ _parts(evidence, signals, clusters)
    return scores + 2 * scores.max() * _found(evidence)


def _found(evidence: Evidence) -> np.ndarray:
    """1 for a row in a finding. Less for one in a doubtful group, or near it."""
    found = np.zeros(len(evidence.rows))
    for each in doubtful(evidence):
        rows = np.concatenate([each.rows, each.near])
        found[rows] = np.maximum(found[rows], np.linspace(0.3, 0.15, len(rows)))
    for one in evidence.shared(findings):
        found[one.suspect.rows] = 1
    return found


def clusters(evidence: Evidence) -> Scores:
    """Groups of alike rows that are all slow to be learnt."""
    return _parts(evidence, ["training-dynamics"], True)[0]


def reasons(
    evidence: Evidence,
    rows: Sequence[int],
    signals: Sequence[Signal] = (),
    clusters: bool = True,
    position: Callable[[int], int] = int,
) -> list[str]:
    """For each of these rows, its strongest signal and any other that puts it in the top twentieth."""
    signals, found = signals or usual_signals(evidence.task), _found(evidence)
    parts, own = _parts(evidence, signals, clusters), _parts(evidence, signals, False)

    def reason(row: int, index: int) -> str:
        signal = signals[index]
        text = SIGNALS[signal].reason
        if signal == "twins" and evidence.classes.any():
            text += " that has another label"
        if own[index, row] < min(STANDS_OUT, parts[index, row]):
            return f"rows like it: {text}"
        if signal == "twins" and (twin := evidence.shared(closest_twins))[0][row]:
            text += f" (row {position(twin[1][row]) + 1})"
        return text

    def strong(row: int) -> list[int]:
        first, *others = np.argsort(-parts[:, row]).tolist()
        return [first, *(index for index in others if parts[index, row] >= STANDS_OUT)]

    return [
        IN_FINDING[found[row] == 1] if found[row] else "; ".join(reason(row, i) for i in strong(row))
        for row in rows
    ]
