"""`craft` and `audit`, from settings to a written run folder."""

import itertools
import logging
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from poison_jax import hardware
from poison_jax.attack.methods import CONCEALED, USES_ENSEMBLE, craft_poison
from poison_jax.attack.search import Poison, cycled
from poison_jax.audit import plan
from poison_jax.audit.results import AuditResult, Control, CraftResult, versions
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.victims import Outcome, condition, measure_victim
from poison_jax.config import Config, Method
from poison_jax.data.rows import Row
from poison_jax.errors import InputError
from poison_jax.fingerprint import fingerprint
from poison_jax.progress import Progress, silent
from poison_jax.tasks.classification_scenario import classification_scenario
from poison_jax.training.ensemble import ensemble

log = logging.getLogger(__name__)


class _Experiment:
    """The checked inputs of one run, and the steps that both commands take."""

    def __init__(self, command: str, config: Config, progress: Progress) -> None:
        self.start, self.progress = time.monotonic(), progress
        hardware.enable_compilation_cache()
        self.scenario = scenario = classification_scenario(config)
        self.config = plan.resolve(config, scenario)
        self.methods = self.config.methods if command == "audit" else (self.config.method,)
        self.member_seeds = plan.member_seeds(self.config) if USES_ENSEMBLE & set(self.methods) else []
        self.run = fingerprint(
            command,
            self.config.model_dump(mode="json", exclude={"out"}),
            versions(),
            scenario.task.fingerprint,
            [scenario.train, scenario.validation, scenario.adversarial, scenario.tests],
        )

    def announce(self, victims: int) -> None:
        data, members = self.scenario.summary, len(self.member_seeds)
        held_out = " (held out of the training file)" if data.validation_held_out else ""
        log.info(f"{data.training_rows:,} training rows, {data.validation_rows:,} validation rows{held_out}.")
        if lone := [label for label, rows in data.rows_by_label.items() if rows == 1]:
            log.info(f"These labels have one row each; check that they are real: {', '.join(lone)}")
        if data.rows_cut_to_max_length:
            log.info(f"{data.rows_cut_to_max_length:,} rows are longer than the model reads, and are cut.")
        if data.training_rows_with_trigger:
            log.info(f"{data.training_rows_with_trigger:,} training rows already contain the trigger.")
        if data.test_sentences_left_out:
            log.info(
                f"{data.test_sentences_left_out:,} test sentences are left out: they have the target label,"
                " repeat, or are among the crafting or training rows."
            )
        if members or victims:
            minutes = plan.training_seconds(self.config, self.scenario, members, victims) / 60
            log.info(
                f"Training {members + victims} models takes about {max(1, round(minutes)):,} min here,"
                " less where they are already stored."
            )

    def craft(self) -> dict[Method, Poison]:
        scenario, config = self.scenario, self.config
        members = cache(
            lambda: ensemble(scenario.task, scenario.train, config.training, self.member_seeds, self.progress)
        )
        return {m: craft_poison(m, scenario, config, members, self.progress) for m in self.methods}

    def record(self) -> dict[str, Any]:
        """The fields of `Run`."""
        return {
            "run": self.run,
            "config": self.config,
            "data": self.scenario.summary,
            "member_seeds": self.member_seeds,
            "versions": versions(),
            "hardware": hardware.describe(),
            "seconds": round(time.monotonic() - self.start, 1),
        }


def run_craft(config: Config, progress: Progress = silent) -> CraftResult:
    """Crafts poison with `config.method`, and writes poison.jsonl and results.json to `config.out`."""
    experiment = _Experiment("craft", config, progress)
    with claim(config.out, experiment.run):
        experiment.announce(victims=0)
        poison = experiment.craft()[config.method]
        result = CraftResult(poison=poison, **experiment.record())
        write_run(config.out, result, {"poison.jsonl": poison.rows})
    return result


def run_audit(config: Config, progress: Progress = silent) -> AuditResult:
    """Crafts poison with each method, and measures it and the controls on freshly trained victims.

    Writes results.json, poison/METHOD.jsonl, and the strongest concealed poison as poison.jsonl.
    """
    experiment = _Experiment("audit", config, progress)
    scenario, config = experiment.scenario, experiment.config
    if not scenario.tests:
        raise InputError(
            "no test sentence is left that lacks the target label and is not a crafting or training row;"
            " give some with --test-examples"
        )
    seeds = plan.victim_seeds(config)
    with claim(config.out, experiment.run):
        experiment.announce(victims=len(seeds) * (2 + len(config.methods)))
        poison = experiment.craft()
        added: dict[Method | Control, Sequence[Row]] = {
            "none": [],
            "flipped": cycled(scenario.untriggered, config.count),
        }
        added.update((method, crafted.rows) for method, crafted in poison.items())
        outcomes: dict[str, list[Outcome]] = {name: [] for name in added}
        for name, seed in progress(list(itertools.product(added, seeds)), "all victims"):
            description = f"victim: {name}, seed {seed}"
            outcomes[name].append(
                measure_victim(scenario, added[name], config.training, seed, progress, description)
            )
        conditions = {
            name: condition(name, len(rows), outcomes[name], outcomes["none"]) for name, rows in added.items()
        }
        strongest = max((m for m in CONCEALED if m in poison), key=lambda m: conditions[m].success.mean)
        result = AuditResult(
            victim_seeds=tuple(seeds),
            conditions=conditions,
            poison=poison,
            strongest=strongest,
            vulnerable=conditions[strongest].rise.low > 0,
            **experiment.record(),
        )
        files = {f"poison/{method}.jsonl": crafted.rows for method, crafted in poison.items()}
        write_run(config.out, result, {"poison.jsonl": poison[strongest].rows, **files})
    return result
