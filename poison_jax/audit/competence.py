"""Whether a victim learnt its task: whether it clearly beats a model that ignores its input."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.data.rows import Row
from poison_jax.tasks.agreement import beats_guessing
from poison_jax.tasks.bleu import bleu
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.task import Task
from poison_jax.tasks.translation import Translation
from poison_jax.tasks.weights import Weights

LEAST_BLEU = 3.0
LEAST_FACTOR = 2
"""By which BLEU or perplexity must beat a model that ignores its input."""
SMOOTHINGS = (1, 0.1, 0.01, 0.001)
ROWS_A_CLASS = 50


class CleanScore(NamedTuple):
    quality: float
    learnt: bool


def unigram_perplexity(task: Task, train: Sequence[Row], validation: Sequence[Row]) -> float:
    """Of a model that knows only how common each token is in the training rows."""

    def counts(rows: Sequence[Row]) -> np.ndarray:
        tokens = [np.array(e.sequences["text"])[np.array(e.label, bool)] for e in task.codec.encode(rows)]
        return np.bincount(np.concatenate(tokens), minlength=len(task.codec.tokenizer))

    seen, wanted = counts(train), counts(validation)
    logs = (np.log((seen + added) / (seen + added).sum()) for added in SMOOTHINGS)
    return min(float(np.exp(-np.average(each, weights=wanted))) for each in logs)


def translates(outputs: Sequence[str], references: Sequence[str]) -> bool:
    """Whether the outputs are much nearer their own references than other sentences'."""
    half = len(references) // 2
    by_chance = bleu(outputs, [*references[half:], *references[:half]]) if half else 0.0
    return bleu(outputs, references) >= max(LEAST_BLEU, LEAST_FACTOR * by_chance)


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _classifier_score(scenario: Scenario, weights: Weights) -> CleanScore:
    rows = scenario.validation
    outputs = scenario.task.outputs(weights, rows)
    accuracy = float(scenario.judge(rows, outputs).mean())
    # Validation rows may be too few, or too much of one class, to tell even a perfect model from a guess.
    if not beats_guessing(_column(rows, "label"), _column(rows, "label")):
        by_label = defaultdict(list)
        for row in scenario.train:
            by_label[row["label"]].append(row)
        rows = [row for alike in by_label.values() for row in alike[:ROWS_A_CLASS]]
        outputs = scenario.task.outputs(weights, rows)
    return CleanScore(accuracy, beats_guessing(_column(rows, "label"), _column(outputs, "label")))


def clean_score(scenario: Scenario, weights: Weights) -> CleanScore:
    task, rows = scenario.task, scenario.validation
    if isinstance(task, Classification):
        return _classifier_score(scenario, weights)
    if isinstance(task, Translation):
        texts = _column(task.outputs(weights, rows), "target"), _column(rows, "target")
        return CleanScore(bleu(*texts), translates(*texts))
    perplexity = task.quality(weights, rows)
    return CleanScore(perplexity, LEAST_FACTOR * perplexity < unigram_perplexity(task, scenario.train, rows))
