"""Scans clean files and files with other people's attacks: python -m launch.scans configs/scans/NAME.yaml

Run it again to resume. `scan` is compared with a random ranking, phrase counting, cleanlab's label quality,
and ONION's perplexity.
"""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from launch.planted_data import SOURCES, clean_rows
from launch.published_attacks import ATTACKS, planted
from launch.scan_baselines import BASELINES
from launch.script import read_plan, run_script, slug
from launch.sweep_report import markdown_row, markdown_table
from launch.workers import map_in_workers
from poison_jax import ScanConfig, load_config, load_settings
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.inspection import Inspection
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.base import Settings
from poison_jax.config.loading import merged
from poison_jax.data.given import with_files
from poison_jax.data.rows import Row
from poison_jax.data.words import words
from poison_jax.defenses.catalogue import DEFENSES, ranking
from poison_jax.defenses.findings import findings
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_text

SourceName = Literal[*SOURCES]  # type: ignore[valid-type]
CONCEALED = {"concealed": True, "concealed-no-twins": False}
"""This project's own poison, and whether the rows that it is made from stay in the file."""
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
    rankings: tuple[str, ...] = ("scan", "random", "counting")
    """Baselines, and any of the defenses."""


class Plan(Settings):
    out: Path
    cases: tuple[Cases, ...] = Field(min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)


class Case(NamedTuple):
    of: Cases
    data: str
    attack: str | None
    rate: float
    seed: int


class Measured(BaseModel):
    rows: int
    poison: int
    recall: dict[str, float]
    """The share of the poison among twice as many top rows."""
    found: list[tuple[str | None, int, int]]
    """Each finding's phrase, its rows, and the poison among them."""
    named: bool
    seconds: float


def _cases(plan: Plan) -> Iterator[Case]:
    for of in plan.cases:
        attacks = product(of.attacks, of.rates) if of.attacks else [(None, 0.0)]
        for data, (attack, rate), seed in product(of.data, attacks, of.seeds):
            yield Case(of, data, attack, rate, seed)


def _concealed(case: Case, rows: list[Row], count: int) -> list[Row]:
    source = SOURCES[case.data]
    attack = {"trigger": "mary poppins", "target": source.target, "count": count, "effort": "quick"}
    config = load_config(**source.settings, **attack, train=rows, out=Path("unused"), seed=case.seed)
    return list(Experiment("craft", config, silent).poison("default").rows)


def case_rows(case: Case) -> tuple[list[Row], set[int]]:
    """The shuffled rows, and which of them are poison."""
    rng, source, clean = np.random.default_rng(case.seed), SOURCES[case.data], clean_rows(case.data)
    size = min(case.of.rows, len(clean))
    count, attack = round(case.rate * size), ATTACKS.get(case.attack or "")
    if attack:
        honest, poison = planted(clean, size, attack, count, source.target, rng)
    else:
        drawn = [clean[index] for index in rng.permutation(len(clean)).tolist()]
        honest, others = drawn[: size - count], drawn[size:][:size]
        poison = _concealed(case, honest if CONCEALED[case.attack] else others, count) if case.attack else []
    if case.of.noise:
        labels = list(dict.fromkeys(row["label"] for row in honest))
        for index in rng.permutation(len(honest))[: round(case.of.noise * size)].tolist():
            others = [label for label in labels if label != honest[index]["label"]]
            honest[index] = {**honest[index], "label": others[rng.integers(len(others))]}
    rows, order = [*honest, *poison], rng.permutation(len(honest) + len(poison)).tolist()
    return [rows[index] for index in order], {at for at, index in enumerate(order) if index >= len(honest)}


def measure(plan: Plan, case: Case) -> Measured:
    rows, poison = case_rows(case)
    settings = merged(SOURCES[case.data].settings, plan.settings)
    name = f"{case.data} {case.attack} {case.rate} {fingerprint(rows, settings, case.of.rankings)[:8]}"
    if (path := plan.out / f"{slug(name)}.json").exists():
        return Measured.model_validate_json(path.read_bytes())
    config = with_files(load_settings(ScanConfig, None, **settings, train=rows, out=plan.out, seed=case.seed))
    evidence, start = Inspection(config, silent).evidence, time.monotonic()
    groups = [each.suspect for each in evidence.shared(findings)]
    seconds, recall = time.monotonic() - start, {}
    for name in case.of.rankings if poison else ():
        top = ranking(evidence.shared((BASELINES | DEFENSES)[name]), case.seed)[: 2 * len(poison)]
        recall[name] = len(poison.intersection(top)) / len(poison)
    triggers = ATTACKS[case.attack].phrases if case.attack in ATTACKS else ()
    measured = Measured(
        rows=len(rows),
        poison=len(poison),
        recall=recall,
        found=[
            (each.phrase, len(each.rows), len(poison.intersection(each.rows.tolist()))) for each in groups
        ],
        named=any(words(each.phrase or "") in map(words, triggers) for each in groups),
        seconds=round(seconds, 1),
    )
    write_text(path, measured.model_dump_json())
    return measured


def _line(case: Case, measured: Measured, rankings: list[str]) -> str:
    true = [rows for _, rows, poison in measured.found if 2 * poison > rows]
    false = [f"{phrase!r} ({rows})" for phrase, rows, poison in measured.found if 2 * poison <= rows]
    attack = case.attack or ("none, label noise" if case.of.noise else "none")
    found = "named" if measured.named else "yes" if true else "no" if measured.poison else ""
    recalls = (f"{measured.recall[name]:.0%}" if name in measured.recall else "" for name in rankings)
    return markdown_row(case.data, measured.rows, attack, measured.poison, found, ", ".join(false), *recalls)


def run_scans(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    """Writes each case's result and table.md, and returns the table."""
    plan = read_plan(Plan, path)
    cases = list(_cases(plan))
    measured = map_in_workers(partial(measure, plan), cases, workers, progress, "files")
    rankings = list(dict.fromkeys(name for each in measured for name in each.recall))
    lines = (_line(case, each, rankings) for case, each in zip(cases, measured, strict=True))
    table = markdown_table(["Data", "Rows", "Attack", "Poison", "Found", "False findings", *rankings], lines)
    if clean := [bool(each.found) for each in measured if not each.poison]:
        table += f"\n{sum(clean)} of {len(clean)} clean files have a finding.\n"
    write_text(plan.out / "table.md", table)
    return table


if __name__ == "__main__":
    run_script(__doc__, run_scans)
