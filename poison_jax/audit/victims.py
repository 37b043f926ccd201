"""Trains fresh victims and measures them. What has been measured once is read back."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydantic import BaseModel

from poison_jax.audit.results import Added, Condition
from poison_jax.audit.statistics import rate, rise
from poison_jax.config import Recipe
from poison_jax.data.rows import Row
from poison_jax.fingerprint import fingerprint
from poison_jax.progress import Progress
from poison_jax.storage import remembered
from poison_jax.tasks.scenario import Scenario
from poison_jax.training.store import FORMAT, stored
from poison_jax.training.victim import train_victim


class Outcome(BaseModel, frozen=True):
    successes: list[bool]
    other_name_successes: list[bool]
    clean_quality: float


def measure_victim(
    scenario: Scenario,
    added: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress,
    description: str,
    keep: bool,
) -> Outcome:
    """Trains on the clean rows with `added` shuffled in. With `keep`, the model is stored too."""
    task, rows = scenario.task, [*scenario.train, *added]
    training = fingerprint(rows, scenario.validation, recipe.model_dump(), seed)
    name = fingerprint(task.fingerprint, training, scenario.tests, scenario.renamed_tests)

    def measure() -> Outcome:
        fit = partial(train_victim, task, rows, scenario.validation, recipe, seed, progress, description)
        params = stored(task, training, fit) if keep else fit()
        return Outcome(
            successes=task.successes(params, scenario.tests).tolist(),
            other_name_successes=task.successes(params, scenario.renamed_tests).tolist(),
            clean_quality=task.quality(params, scenario.validation),
        )

    return remembered(f"outcomes-v{FORMAT}/{name}", Outcome, measure)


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
    )
