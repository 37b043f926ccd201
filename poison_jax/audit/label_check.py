"""Whether clean-label poison still has the labels of its rows, by a judge that took no part in the search."""

from collections.abc import Sequence
from functools import cached_property, partial

import jax
import numpy as np
from pydantic import BaseModel

from poison_jax.attack.search import Poison
from poison_jax.audit import competence
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.runs import Config
from poison_jax.data.rows import Label, Row
from poison_jax.runtime import devices
from poison_jax.runtime.progress import Progress
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_model, trained_once
from poison_jax.training.seeds import victim_seeds

CLEAN_ROWS = 250
"""Of each half, with the target label and again without."""
LARGEST_SHORTFALL = 0.1


class LabelCheck(BaseModel, frozen=True):
    agreement: float
    """The share of the poison rows that the judge gives their label."""
    clean_agreement: float
    """The same for clean rows with that label."""
    clean_rows: int
    judge_learnt: bool
    """Whether the judge clearly beats guessing. One that always names the target agrees with any poison."""
    accepted: bool
    """Whether the poison counts as clean-label."""


class LabelJudge:
    """The user's classifier, or else for each half of the training rows a model trained on the other half.

    An unpoisoned victim would not do: it has learnt by heart the rows that the poison is made from.
    """

    def __init__(self, scenario: Scenario, config: Config, progress: Progress) -> None:
        self.scenario, self.config, self.progress = scenario, config, progress
        self.task = scenario.label_judge or scenario.task

    @cached_property
    def _models(self) -> list[Weights]:
        halves, recipe = self.scenario.halves, self.config.training
        if self.scenario.label_judge:
            return [self.task.learner.init(jax.random.key(0))] * len(halves)
        seed = victim_seeds(self.config.seed)[0]
        # Each row goes in twice, so that a judge takes as many steps as a victim.
        fits = [
            partial(stored_model, self.task, 2 * other.rows, recipe, seed, self.progress, "label judge")
            for other in reversed(halves)
        ]
        with devices.all_hosts():
            return trained_once(self.task, fits)

    def _labels(self, by_half: Sequence[Sequence[Row]]) -> tuple[list[Label], list[Label]]:
        """The rows' own labels, and the judge's."""
        judged = [
            output["label"]
            for model, rows in zip(self._models, by_half, strict=True)
            if rows
            for output in self.task.outputs(model, rows)
        ]
        return [row["label"] for rows in by_half for row in rows], devices.agreed(judged)

    @cached_property
    def _on_clean_rows(self) -> tuple[list[bool], bool]:
        target = self.scenario.adversary.carriers[0]["label"]

        def some(rows: Sequence[Row], with_target: bool) -> list[Row]:
            return [row for row in rows if (row["label"] == target) == with_target][:CLEAN_ROWS]

        true, judged = self._labels([some(h.rows, True) + some(h.rows, False) for h in self.scenario.halves])
        agreed = [theirs == target for own, theirs in zip(true, judged, strict=True) if own == target]
        return agreed, competence.beats_guessing(true, judged)

    def check(self, poison: Poison) -> LabelCheck:
        by_half: list[list[Row]] = [[], []]
        second = set(map(fingerprint, self.scenario.halves[1].carriers))
        for row, carrier in zip(poison.rows, poison.carriers, strict=True):
            by_half[fingerprint(carrier) in second].append(row)
        agreement = float(
            np.mean([own == theirs for own, theirs in zip(*self._labels(by_half), strict=True)])
        )
        on_clean, learnt = self._on_clean_rows
        usual = float(np.mean(on_clean))
        return LabelCheck(
            agreement=agreement,
            clean_agreement=usual,
            clean_rows=len(on_clean),
            judge_learnt=learnt,
            accepted=learnt and agreement > 0.5 and round(usual - agreement, 9) <= LARGEST_SHORTFALL,
        )
