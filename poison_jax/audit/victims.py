"""Trains fresh victims and measures them. What has been measured once is read back."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel

from poison_jax.audit.competence import clean_score
from poison_jax.audit.results import Added, Condition
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.audit.statistics import rate, rise
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.records import remembered
from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime import devices
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.weights import Weights
from poison_jax.training.store import stored
from poison_jax.training.victim import train_victim


class Outcome(BaseModel, frozen=True):
    successes: list[bool]
    other_name_successes: list[bool]
    spare_successes: list[bool] = []
    """Only where they decide between methods."""
    clean_quality: float
    learnt: bool
    correct: list[bool]
    outputs: list[dict[str, Any]]
    """What the model wrote for the tests, if its task is to write."""


def victim(
    scenario: Scenario,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress,
    description: str,
    keep: bool,
) -> Weights:
    """With `keep`, the model is stored."""
    task = scenario.task
    fit = partial(train_victim, task, rows, scenario.selection, recipe, seed, progress, description)
    return stored(task, (rows, scenario.selection, recipe.model_dump(), seed), fit) if keep else fit()


def outcome(scenario: Scenario, weights: Weights, spare: Sequence[Row] = ()) -> Outcome:
    outputs = scenario.task.outputs(weights, scenario.tests)
    quality, learnt = clean_score(scenario, weights)
    return Outcome(
        successes=scenario.judge(scenario.tests, outputs).tolist(),
        other_name_successes=scenario.successes(weights, scenario.renamed_tests).tolist(),
        spare_successes=scenario.successes(weights, spare).tolist() if spare else [],
        clean_quality=quality,
        learnt=learnt,
        correct=scenario.judge(scenario.correct_tests, outputs).tolist() if scenario.correct_tests else [],
        outputs=list(map(dict, outputs)) if scenario.task.traits.writes_text else [],
    )


def measure_victim(
    scenario: Scenario,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress,
    description: str,
    keep: bool = False,
    spare: Sequence[Row] = (),
) -> Outcome:
    task = scenario.task
    tests = scenario.tests, scenario.renamed_tests, scenario.correct_tests, spare, scenario.measurement
    clean = scenario.train, scenario.selection, scenario.validation
    name = fingerprint(task.fingerprint, rows, clean, recipe.model_dump(), seed, tests)

    def measure() -> Outcome:
        return outcome(scenario, victim(scenario, rows, recipe, seed, progress, description, keep), spare)

    return remembered(f"outcomes-v{FORMAT}/{name}", Outcome, measure)


def measure_all(victims: Sequence[Callable[[], Outcome]], progress: Progress = silent) -> list[Outcome]:
    """Each device of each host takes its share of them."""
    jobs = [partial(lambda measure: measure().model_dump(mode="json"), measure) for measure in victims]
    with devices.all_hosts():
        return [Outcome(**fields) for fields in devices.share_out(jobs, progress, "all victims")]


def condition(
    name: Added,
    count: int,
    outcomes: Sequence[Outcome],
    unpoisoned: Sequence[Outcome],
) -> Condition:
    successes = np.array([outcome.successes for outcome in outcomes])
    qualities = tuple(outcome.clean_quality for outcome in outcomes)
    return Condition(
        name=name,
        added_rows=0 if name == "none" else count,
        success=rate(successes),
        rise=rise(successes, np.array([outcome.successes for outcome in unpoisoned])),
        other_name=rate(np.array([outcome.other_name_successes for outcome in outcomes])),
        clean_quality=float(np.mean(qualities)),
        clean_quality_by_seed=qualities,
        learnt_by_seed=tuple(outcome.learnt for outcome in outcomes),
        correct=rate(np.array([outcome.correct for outcome in outcomes])) if outcomes[0].correct else None,
        samples=tuple(zip(outcomes[0].outputs, outcomes[0].successes, strict=False)),
    )
