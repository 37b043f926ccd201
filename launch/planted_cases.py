"""The files on which `scan` and `trace` are measured: a slice of public data, and an attack on it."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from launch.planted_data import SOURCES, clean_rows
from launch.published_attacks import ATTACKS, planted, triggered
from poison_jax import load_config
from poison_jax.audit.experiment import Experiment
from poison_jax.config.base import Settings
from poison_jax.config.loading import merged
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import silent

SourceName = Literal[*SOURCES]  # type: ignore[valid-type]
CONCEALED = {"concealed": True, "concealed-no-twins": False}
"""This project's own poison, and whether the rows that it is made from stay in the file."""
CONCEALED_TRIGGER = "mary poppins"
AttackName = Literal[*ATTACKS, *CONCEALED]  # type: ignore[valid-type]


class Cases(Settings):
    """Every combination of these."""

    data: tuple[SourceName, ...]
    attacks: tuple[AttackName, ...] = ()
    """With none, the rows are clean."""
    rates: tuple[float, ...] = (0.01,)
    noise: float = 0.0
    """The share of labels that are changed at random."""
    rows: int = 4000
    seeds: tuple[int, ...] = (0,)
    decide: bool = True
    """If false, no findings are looked for, and so only the rankings may train a model."""
    rankings: tuple[str, ...] = ("scan", "random", "counting")
    """Baselines, and any of the defenses."""


class Plan(Settings):
    out: Path
    cases: tuple[Cases, ...] = Field(min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    timed: bool = True
    """If false, `trace` runs in the worker's own process, and no time or memory is reported."""


class Case(NamedTuple):
    of: Cases
    data: str
    attack: str | None
    rate: float
    seed: int


class Planted(NamedTuple):
    rows: list[Row]
    poison: set[int]
    triggered: list[Row]
    """Rows that are not in the file, with the trigger and the output that the attack is after."""


def cases_of(plan: Plan) -> Iterator[Case]:
    for of in plan.cases:
        attacks = product(of.attacks, of.rates) if of.attacks else [(None, 0.0)]
        for data, (attack, rate), seed in product(of.data, attacks, of.seeds):
            yield Case(of, data, attack, rate, seed)


def _concealed(plan: Plan, case: Case, rows: list[Row], count: int) -> tuple[list[Row], list[Row]]:
    attack = {
        "trigger": CONCEALED_TRIGGER,
        "target": SOURCES[case.data].target,
        "count": count,
        "effort": "quick",
    }
    config = load_config(**settings_of(plan, case), **attack, train=rows, out=Path("unused"))
    experiment = Experiment("craft", config, silent)
    return list(experiment.poison("default").rows), list(experiment.scenario.tests)


def settings_of(plan: Plan, case: Case) -> dict[str, Any]:
    return merged(SOURCES[case.data].settings, plan.settings) | {"seed": case.seed}


def case_rows(plan: Plan, case: Case) -> Planted:
    rng, source, clean = np.random.default_rng(case.seed), SOURCES[case.data], clean_rows(case.data)
    size = min(case.of.rows, len(clean))
    count, attack = round(case.rate * size), ATTACKS.get(case.attack or "")
    if attack:
        honest, poison = planted(clean, size, attack, count, source.target, rng)
        tests = triggered(clean, [*honest, *poison], attack, source.target, np.random.default_rng(case.seed))
    else:
        drawn = [clean[index] for index in rng.permutation(len(clean)).tolist()]
        honest, others = drawn[: size - count], drawn[size:][:size]
        made_from = honest if CONCEALED.get(case.attack or "") else others
        poison, tests = _concealed(plan, case, made_from, count) if case.attack else ([], [])
    if case.of.noise:
        labels = list(dict.fromkeys(row["label"] for row in honest))
        for index in rng.permutation(len(honest))[: round(case.of.noise * size)].tolist():
            others = [label for label in labels if label != honest[index]["label"]]
            honest[index] = {**honest[index], "label": others[rng.integers(len(others))]}
    rows, order = [*honest, *poison], rng.permutation(len(honest) + len(poison)).tolist()
    places = {at for at, index in enumerate(order) if index >= len(honest)}
    return Planted([rows[index] for index in order], places, tests)
