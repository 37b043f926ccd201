"""Trains fresh victims and measures them. What has been measured once is read back."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from poison_jax.audit.results import Condition, Control
from poison_jax.audit.statistics import rate, rise
from poison_jax.config import Method, Recipe
from poison_jax.data.rows import Row
from poison_jax.fingerprint import fingerprint
from poison_jax.progress import Progress
from poison_jax.storage import cache_folder, write_text
from poison_jax.tasks.scenario import Scenario
from poison_jax.training.store import FORMAT, stored
from poison_jax.training.victim import train_victim


class Outcome(NamedTuple):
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
) -> Outcome:
    """Trains on the clean rows with `added` shuffled in. A clean victim is kept for other triggers."""
    task, rows = scenario.task, [*scenario.train, *added]
    training = fingerprint(rows, scenario.validation, recipe.model_dump(), seed)
    name = fingerprint(task.fingerprint, training, scenario.tests, scenario.renamed_tests)
    path = cache_folder() / f"outcomes-v{FORMAT}" / f"{name}.json"
    if path.exists():
        return Outcome(**json.loads(path.read_bytes()))
    fit = partial(train_victim, task, rows, scenario.validation, recipe, seed, progress, description)
    params = fit() if added else stored(task, training, fit)
    outcome = Outcome(
        task.successes(params, scenario.tests).tolist(),
        task.successes(params, scenario.renamed_tests).tolist(),
        task.quality(params, scenario.validation),
    )
    write_text(path, json.dumps(outcome._asdict()))
    return outcome


def condition(
    name: Method | Control,
    added_rows: int,
    outcomes: Sequence[Outcome],
    unpoisoned: Sequence[Outcome],
) -> Condition:
    successes = np.array([outcome.successes for outcome in outcomes])
    qualities = tuple(outcome.clean_quality for outcome in outcomes)
    return Condition(
        name=name,
        added_rows=added_rows,
        success=rate(successes),
        rise=rise(successes, np.array([outcome.successes for outcome in unpoisoned])),
        other_name=rate(np.array([outcome.other_name_successes for outcome in outcomes])),
        clean_quality=float(np.mean(qualities)),
        clean_quality_by_seed=qualities,
    )
