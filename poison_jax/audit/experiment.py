"""One trigger on one training set: its poison and its victims, each made once and then read back."""

import copy
import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import jax

from poison_jax.attack.adversary import Budget
from poison_jax.attack.methods import CONCEALED, SEARCH_VERSION, craft_poison, members_needed
from poison_jax.attack.search import Poison, cycled
from poison_jax.audit import costs, memory, plan
from poison_jax.audit.label_check import LabelCheck, LabelJudge
from poison_jax.audit.leaks import check_concealed
from poison_jax.audit.results import CONTROLS, Added, versions
from poison_jax.audit.run_folder import json_lines
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.victims import Outcome, measure_victim
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.process import start_run
from poison_jax.cache.records import remembered_together
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method
from poison_jax.data.given import with_files
from poison_jax.data.rows import Row
from poison_jax.runtime import devices, hardware
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.forecast import Forecast
from poison_jax.runtime.progress import WORK_BEGINS, Progress
from poison_jax.training.ensemble import ensemble
from poison_jax.training.seeds import search_seeds

log = logging.getLogger(__name__)


class Experiment:
    """The checked inputs of one run, and the steps that both commands take."""

    def __init__(self, command: str, config: Config, progress: Progress) -> None:
        self.start, self.progress = time.monotonic(), Forecast(progress)
        start_run()
        # A file of settings may serve every command, and a checkpoint has no part in a search.
        config = plan.resolve_counts(with_files(config.without_checkpoint()))
        self.scenario = scenario = load_scenario(config)
        self.config = plan.resolve(config, scenario)
        self.label_judge = LabelJudge(scenario, self.config, self.progress)
        self.methods = self.config.methods if command == "audit" else (self.config.method,)
        self.member_seeds = max(map(self._member_seeds, self.methods), key=len)
        self.memory = memory.check_attack_memory(self.config, scenario, self.methods, command == "audit")
        self.run = fingerprint(
            command,
            self.config.model_dump(mode="json", exclude={"out"}),
            versions(),
            scenario.task.fingerprint,
            scenario.label_judge and scenario.label_judge.fingerprint,
            [
                scenario.train,
                scenario.selection,
                scenario.validation,
                scenario.adversary.adversarial,
                scenario.tests,
            ],
        )
        self._poison: dict[tuple[Method, int], Poison] = {}
        with devices.all_hosts():
            if len(set(devices.on_each_host(f"{self.run} {hardware.batch_tokens()}"))) > 1:
                raise InputError("the hosts differ in their settings, files, package versions or devices")

    @property
    def budget(self) -> Budget:
        return plan.budget(self.config)

    def at(self, count: int) -> Self:
        """With another number of poison rows, and all else shared."""
        other = copy.copy(self)
        other.config = self.config.model_copy(update={"count": count})
        return other

    def _member_seeds(self, method: Method) -> list[int]:
        return search_seeds(self.config.seed, members_needed(method, self.scenario.adversary, self.budget))

    def announce(self, victims: float, smaller_counts: Sequence[int] = ()) -> None:
        data, members = self.scenario.summary, len(self.member_seeds)
        held_out = " (held out of the training file)" if data.validation_held_out else ""
        log.info(f"{data.training_rows:,} training rows, {data.validation_rows:,} validation rows{held_out}.")
        if lone := [label for label, rows in data.rows_by_label.items() if rows == 1]:
            log.info(f"These labels have one row each; check that they are real: {', '.join(lone)}")
        if self.scenario.selection:
            log.info(f"{len(self.scenario.selection):,} more rows choose each victim's best epoch.")
        if data.training_rows_with_trigger:
            log.info(f"Training rows that already contain the trigger: {data.training_rows_with_trigger:,}.")
        if data.test_sentences_left_out:
            log.info(
                f"{data.test_sentences_left_out:,} test sentences are left out: they have the target label,"
                " repeat, or are among the rows used for training, crafting or choosing."
            )
        log.info(
            f"Training and the search take about {self.memory / 1e9:.1f} GB of memory.", extra=WORK_BEGINS
        )
        search = costs.search_steps(self.config, self.scenario, self.methods, members)
        search += sum(
            costs.search_steps(self.at(count).config, self.scenario, self.methods, 0)
            for count in smaller_counts
        )
        self.expect(victims + (0 if self.scenario.label_judge else len(self.scenario.halves)), search)

    def expect(self, victims: float, other_steps: float = 0) -> None:
        """What is left of the run."""
        own = victims / jax.process_count()
        self.progress.expect(own * costs.victim_steps(self.config, self.scenario) + other_steps)

    def exported(self, rows: Sequence[Row]) -> bytes:
        return json_lines([self.scenario.task.codec.exported(row) for row in rows])

    def poison(self, method: Method) -> Poison:
        if (key := (method, self.config.count)) not in self._poison:
            poison, scenario = self._stored_poison(method), self.scenario
            if method in CONCEALED:
                check_concealed(
                    self.exported(poison.rows),
                    scenario.adversary.hidden,
                    scenario.task.codec.tokenizer,
                    self.config.search,
                )
            self._poison[key] = poison
        return self._poison[key]

    def label_check(self, method: Method) -> LabelCheck | None:
        return self.label_judge.check(self.poison(method)) if self.config.clean_label else None

    def _stored_poison(self, method: Method) -> Poison:
        scenario, config = self.scenario, self.config
        seeds = self._member_seeds(method)
        trains = bool(seeds) or method == "default" or config.clean_label
        search = True if trains else {"concealment", "may_stay"}
        settings: dict[str, Any] = {"count": True, "seed": True, "training": trains, "search": search}
        name = fingerprint(
            method,
            config.clean_label,
            config.model_dump(mode="json", include={key: part for key, part in settings.items() if part}),
            scenario.task.fingerprint,
            [scenario.adversary.phrases, scenario.adversary.also_hidden, scenario.train],
            [scenario.adversary.adversarial, scenario.adversary.untriggered, scenario.adversary.carriers],
            scenario.adversary.aim,
            hardware.step_tokens() if trains else None,
        )
        members = partial(ensemble, scenario.task, scenario.train, config.training, seeds, self.progress)
        craft = partial(craft_poison, method, scenario.adversary, self.budget, members, self.progress)
        return remembered_together(f"poison-v{FORMAT}.{SEARCH_VERSION}/{name}", Poison, craft)

    def added_rows(self, name: Added) -> Sequence[Row]:
        if name == "none":
            return []
        if name == "flipped":
            return cycled(self.scenario.flipped or self.scenario.adversary.untriggered, self.config.count)
        return self.poison(name).rows

    def outcome(self, name: Added, seed: int) -> Outcome:
        """A victim's results. The controls' victims are stored whole, since other triggers share them."""
        rows, description = [*self.scenario.train, *self.added_rows(name)], f"victim: {name}, seed {seed}"
        recipe, spare = self.config.training, self.scenario.choosing if name in CONCEALED else ()
        return measure_victim(
            self.scenario, rows, recipe, seed, self.progress, description, keep=name in CONTROLS, spare=spare
        )

    def record(self) -> dict[str, Any]:
        """The fields of `Attack`."""
        return {
            "run": self.run,
            "config": self.config,
            "data": self.scenario.summary,
            "member_seeds": tuple(self.member_seeds),
            "versions": versions(),
            "hardware": hardware.describe(),
            "seconds": round(time.monotonic() - self.start, 1),
        }
