"""Measures every trigger, kind of poison, count and seed: python -m launch.sweep configs/sweeps/NAME.yaml

Run it again to resume. No search is repeated, and no model is trained twice.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from launch.script import read_plan, run_script, slug
from launch.sweep_report import Line, draw_figure, table
from launch.workers import map_in_workers
from poison_jax import Config, InputError, export_victim, load_config
from poison_jax.attack.methods import SEARCH_VERSION
from poison_jax.audit.commands import write_craft
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import CONTROLS, Added
from poison_jax.audit.victims import Outcome, condition
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.records import remembered
from poison_jax.config.base import Settings
from poison_jax.config.loading import merged
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_text
from poison_jax.tasks.task import Traits
from poison_jax.training.seeds import victim_seeds

Counts = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class Arm(Settings):
    """One kind of added rows."""

    rows: Added
    name: str = ""
    counts: Counts = (50,)
    seeds: int = Field(3, ge=1, le=500)
    settings: dict[str, Any] = Field(default_factory=dict)
    only: str | None = None
    """The one trigger to run it on."""


class Job(NamedTuple):
    """One victim."""

    name: str
    rows: Added
    config: Config
    seed: int


class Sweep(Settings):
    config: Path
    out: Path
    triggers: tuple[dict[str, Any], ...] = Field(min_length=1)
    """Each, with any settings of its own. Its `seeds` caps the arms', and its `count` replaces theirs."""
    arms: tuple[Arm, ...] = Field(min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    """Overrides of `config` for every run."""
    warm_start: dict[str, Any] | None = None
    """Further overrides for one clean training, from whose weights every other model starts."""
    timed: bool = False
    """Adds each search's seconds to the table."""

    @model_validator(mode="after")
    def _arms_name_its_triggers(self) -> Self:
        if unknown := {arm.only for arm in self.arms} - {
            None,
            *(own.get("trigger") for own in self.triggers),
        }:
            raise ValueError(f"{unknown.pop()!r} is not one of the triggers")
        return self

    @property
    def warm_model(self) -> Path:
        return self.out / "warm-start"

    def warm_up(self, progress: Progress) -> None:
        if self.warm_start is not None and not (self.warm_model / "config.json").exists():
            settings = merged(merged(self.settings, self.triggers[0]), self.warm_start)
            export_victim(load_config(self.config, **settings), self.warm_model, False, progress)

    def jobs(self) -> Iterator[Job]:
        """The unpoisoned victims of each trigger are always among them."""
        unpoisoned = Arm(rows="none", seeds=max(arm.seeds for arm in self.arms))
        for number, own in enumerate(self.triggers, 1):
            arms = (arm for arm in self.arms if arm.rows != "none" and arm.only in (None, own.get("trigger")))
            for arm in (unpoisoned, *arms):
                name = arm.name or arm.rows
                for count in [own["count"]] if "count" in own else sorted(arm.counts):
                    out = self.out / slug(f"{number} {own.get('trigger')}") / slug(f"{name} {count}")
                    method = {} if arm.rows in CONTROLS else {"method": arm.rows}
                    settings = merged(merged(self.settings, own), arm.settings) | method
                    settings |= {} if self.warm_start is None else {"model": str(self.warm_model)}
                    seeds = min(arm.seeds, int(own.get("seeds", arm.seeds)))
                    config = load_config(
                        self.config, **settings | {"count": count, "seeds": seeds, "out": out}
                    )
                    yield from (
                        Job(name, arm.rows, config, seed) for seed in victim_seeds(config.seed, config.seeds)
                    )


class Duration(BaseModel):
    seconds: float


def _craft_seconds(experiment: Experiment) -> float:
    """Writes the poison's run folder. The time is the first, so that a resumed sweep gives the same table."""
    taken = Duration(seconds=write_craft(experiment).seconds)
    return remembered(
        f"durations-v{FORMAT}.{SEARCH_VERSION}/{experiment.run}", Duration, lambda: taken
    ).seconds


def measure(job: Job) -> tuple[Outcome, Traits, float]:
    """Trains one victim. The job with the first seed crafts the poison, and also gives that time."""
    experiment = Experiment("craft", job.config, silent)
    experiment.scenario.require_tests()
    crafts = job.rows not in CONTROLS and job.seed == victim_seeds(job.config.seed)[0]
    seconds = _craft_seconds(experiment) if crafts else 0.0
    return experiment.outcome(job.rows, job.seed), experiment.scenario.task.traits, seconds


def read_jobs(path: Path) -> list[Job]:
    jobs = list(read_plan(Sweep, path).jobs())
    if len({(job.config.out, job.seed) for job in jobs}) < len(jobs):
        raise InputError(f"{path}: two arms have the same name and count; give one a `name`")
    return jobs


def in_running_order(jobs: list[Job]) -> list[Job]:
    """All first seeds come first, so that no worker waits for a search that another has begun."""
    return sorted(jobs, key=lambda job: job.seed)


def run_sweep(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    """Writes a run folder for each set of poison, table.md and figure.png, and returns the table."""
    sweep, jobs = read_plan(Sweep, path), read_jobs(path)
    sweep.warm_up(progress)
    order = in_running_order(jobs)
    outcomes: defaultdict[Path, list[Outcome]] = defaultdict(list)
    seconds: dict[Path, float] = {}
    for job, measured in zip(
        order, map_in_workers(measure, order, workers, progress, "victims"), strict=True
    ):
        outcome, traits, taken = measured
        seconds.setdefault(job.config.out, taken)
        outcomes[job.config.out].append(outcome)
    lines = []
    for out, job in {job.config.out: job for job in jobs}.items():
        if job.rows == "none":
            unpoisoned = outcomes[out]
        found = condition(job.rows, job.config.count, outcomes[out], unpoisoned[: job.config.seeds])
        lines.append(Line(job.config.trigger, job.name, found, traits, seconds[out] if sweep.timed else None))
    write_text(sweep.out / "table.md", table(lines))
    draw_figure(lines, sweep.out / "figure.png")
    return table(lines)


if __name__ == "__main__":
    run_script(__doc__, run_sweep)
