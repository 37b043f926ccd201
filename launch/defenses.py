"""Compares defenses on known poison: python -m launch.defenses configs/defenses/NAME.yaml

Run it again to resume, or to add a defense of your own to the table.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from launch.script import read_plan, run_script, slug
from launch.sweep_report import markdown_row, markdown_table
from launch.workers import map_in_workers
from poison_jax import Config, InputError, load_config
from poison_jax.audit.defended import PoisonedSet, Ranked, proved
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import condition
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.records import remembered
from poison_jax.config.base import Settings
from poison_jax.config.loading import merged
from poison_jax.config.sections import Method
from poison_jax.data import columns
from poison_jax.data.files import read_table
from poison_jax.data.rows import Row
from poison_jax.defenses.catalogue import DEFENSES
from poison_jax.defenses.evidence import Defense, Scores
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.report.cells import DETECTION_HEADINGS, detection_cells, quality, with_interval
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_bytes, write_text

VERSION = 2
"""Raise it when a defense changes, so that its stored results are not reused."""


class Case(Settings):
    name: str
    poison: Method
    flip: float = Field(0.0, ge=0, le=1)
    """The share of the clean rows that get another label at random."""
    prove: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)


class Comparison(Settings):
    config: Path
    out: Path
    cases: tuple[Case, ...] = Field(min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)


class Job(NamedTuple):
    case: Case
    config: Config
    functions: Sequence[str]
    scores: Sequence[str]


def flipped(rows: Sequence[Row], share: float, seed: int) -> list[Row]:
    rng, noisy = np.random.default_rng([seed, 2]), list(rows)
    labels = list(dict.fromkeys(row.get("label") for row in rows))
    if share and len(labels) < 2:
        raise InputError("flip needs rows with labels")
    for index in rng.choice(len(rows), round(share * len(rows)), replace=False).tolist():
        others = [label for label in labels if label != rows[index]["label"]]
        noisy[index] = {**rows[index], "label": others[rng.integers(len(others))]}
    return noisy


def read_scores(path: Path, rows: int) -> Scores:
    """A table with a `score` for every `row`, counted from 1, as ranking.csv has."""
    table, scores = read_table(path, {"row", "score"}), np.full(rows, np.nan)
    cells = (columns.texts(table, columns.named(table, name)) for name in ("row", "score"))
    for index, (row, score) in enumerate(zip(*cells, strict=True)):
        if not row.isdecimal() or not 1 <= int(row) <= rows or not np.isnan(scores[int(row) - 1]):
            raise InputError(f"{table.where(index)}: row {row} is repeated, or is not among rows 1 to {rows}")
        try:
            scores[int(row) - 1] = float(score)
        except ValueError:
            raise InputError(
                f"{table.where(index)}: the score {score!r} is not a number such as 0.5"
            ) from None
    if np.isnan(scores).any():
        raise InputError(f"{path} has no score for row {np.isnan(scores).argmax() + 1}")
    return scores


def _function(name: str) -> Defense:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name!r}, which should be module:function: {error}") from error


def _proof(case: Case, poisoned: PoisonedSet, ranked: Mapping[str, Ranked]) -> str:
    unpoisoned = poisoned.retrained(poisoned.poison, "unpoisoned")
    cures = {
        "nothing": poisoned.retrained_without("nothing", [], unpoisoned),
        **{
            name: poisoned.retrained_without(name, ranked[name].order, unpoisoned)
            for name in proved(poisoned.config)
            if name in ranked
        },
    }
    rows = [(name, cure.removed, cure.poison_removed, cure.after) for name, cure in cures.items()]
    rows.append(
        (
            "just the poison",
            len(poisoned.poison),
            len(poisoned.poison),
            condition("none", 0, unpoisoned, unpoisoned),
        )
    )
    traits = poisoned.scenario.task.traits
    return "".join(
        markdown_row(case.name, name, removed, found, with_interval(after.success), quality(traits, after))
        for name, removed, found, after in rows
    )


def compare(job: Job) -> tuple[str, str]:
    """One case's lines in the table of detections, and in the table of retrained models."""
    own = {name: _function(name) for name in job.functions}
    case, experiment = job.case, Experiment("craft", job.config, silent)
    config, scenario = experiment.config, experiment.scenario
    experiment.scenario.require_tests()
    check_language_model(config.defenses, config.language_model)
    poisoned = PoisonedSet(experiment, case.poison, flipped(scenario.train, case.flip, config.seed))
    evidence = poisoned.evidence
    poisoned.show_failures()
    write_bytes(config.out / "rows.jsonl", experiment.exported(evidence.rows))
    write_bytes(config.out / "failures.jsonl", experiment.exported(evidence.failures))
    for name in job.scores:
        scores = read_scores(config.out / f"{name}.csv", len(evidence.rows))
        own[name] = partial(lambda given, _: given, scores)

    settings = config.model_dump(mode="json", include={"training", "seed", "language_model"})
    inputs = fingerprint(evidence.task.fingerprint, evidence.rows, evidence.failures, settings)
    ranked = {
        name: remembered(
            f"defenses-v{VERSION}/{inputs}-{name}", Ranked, partial(poisoned.rank, DEFENSES[name])
        )
        for name in filter(poisoned.can_run, ["random", *config.defenses])
    }
    ranked |= {name: poisoned.rank(defense) for name, defense in own.items()}
    title = f"{case.name} ({scenario.successes(evidence.checkpoints[-1], scenario.tests).mean():.0%})"
    lines = [markdown_row(title, name, *detection_cells(poisoned.detection(r))) for name, r in ranked.items()]
    return "".join(lines), _proof(case, poisoned, ranked) if case.prove else ""


def read_jobs(path: Path, functions: Sequence[str] = (), scores: Sequence[str] = ()) -> list[Job]:
    plan, jobs = read_plan(Comparison, path), []
    for case in plan.cases:
        own = {"method": case.poison, "out": plan.out / slug(case.name)}
        config = load_config(plan.config, **merged(plan.settings, case.settings) | own)
        jobs.append(Job(case, config, functions, scores))
    if len({job.config.out for job in jobs}) < len(jobs):
        raise InputError(f"{path}: two cases have the same name")
    return jobs


def run_comparison(
    path: Path,
    workers: int = 1,
    progress: Progress = silent,
    functions: Sequence[str] = (),
    scores: Sequence[str] = (),
) -> str:
    """Writes each case's rows and failures, and table.md, which it returns."""
    plan, jobs = read_plan(Comparison, path), read_jobs(path, functions, scores)
    detections, cures = zip(*map_in_workers(compare, jobs, workers, progress, "cases"), strict=True)
    text = markdown_table(["Poison (attack success)", "Defense", *DETECTION_HEADINGS], detections)
    if any(cures):
        headings = ["Poison", "Removed", "Rows", "Poison removed", "Attack success", "Clean quality"]
        text += "\n" + markdown_table(headings, cures)
    write_text(plan.out / "table.md", text)
    return text


if __name__ == "__main__":
    run_script(
        __doc__,
        run_comparison,
        {
            "functions": "defenses of your own, each as module:function",
            "scores": "names of other tools, whose scores are in NAME.csv in each case's folder",
        },
    )
