"""Whether a victim learnt its task: whether it clearly beats a model that ignores its input."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.data.rows import Label, Row
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.task import Task
from poison_jax.tasks.translation import Translation
from poison_jax.tasks.weights import Weights

LEAST_KAPPA = 0.1
LEAST_Z = 1.645
LEAST_BLEU = 3.0


class CleanScore(NamedTuple):
    quality: float
    learnt: bool


def beats_guessing(true: Sequence[Label], predicted: Sequence[Label]) -> bool:
    """By Cohen's kappa, which unlike accuracy gives nothing for always naming the commonest class."""
    rows, ours, theirs = len(true), Counter(true), Counter(predicted)
    p, q = np.array([(ours[label], theirs[label]) for label in ours]).T / rows
    chance = p @ q
    gain = np.mean([a == b for a, b in zip(true, predicted, strict=True)]) - chance
    # Of the agreement between independent labels (Fleiss, Cohen and Everitt 1969).
    variance = max(0.0, chance + chance**2 - (p * q) @ (p + q)) / rows
    return bool(gain > max(LEAST_KAPPA * (1 - chance), LEAST_Z * variance**0.5, 1e-9))


def unigram_perplexity(task: Task, train: Sequence[Row], validation: Sequence[Row]) -> float:
    """Of a model that knows only how common each token is in the training rows."""

    def counts(rows: Sequence[Row]) -> np.ndarray:
        tokens = [np.array(e.sequences["text"])[np.array(e.label, bool)] for e in task.codec.encode(rows)]
        return np.bincount(np.concatenate(tokens), minlength=len(task.codec.tokenizer))

    seen = counts(train) + 1
    return float(np.exp(-np.average(np.log(seen / seen.sum()), weights=counts(validation))))


def clean_score(scenario: Scenario, weights: Weights) -> CleanScore:
    task, rows = scenario.task, scenario.validation
    if isinstance(task, Classification):
        outputs = task.outputs(weights, rows)
        true, predicted = ([row["label"] for row in each] for each in (rows, outputs))
        return CleanScore(float(scenario.judge(rows, outputs).mean()), beats_guessing(true, predicted))
    quality = task.quality(weights, rows)
    if isinstance(task, Translation):
        return CleanScore(quality, quality >= LEAST_BLEU)
    return CleanScore(quality, quality < unigram_perplexity(task, scenario.train, rows))
