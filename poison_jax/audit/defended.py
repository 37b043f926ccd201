"""Runs the defenses against known poison, and proves them by retraining."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import compress

import numpy as np
from pydantic import BaseModel

from poison_jax.audit.detection import Detection
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import Defended, Projection, RankedRow, Retraining
from poison_jax.audit.victims import Outcome, condition, measure_all, measure_victim, victim
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.records import remembered
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method
from poison_jax.data.rows import Row
from poison_jax.defenses.catalogue import DEFENSES, TRACERS, ranking
from poison_jax.defenses.early_stopping import TrainingCurve, early_stopping
from poison_jax.defenses.embedding_distance import principal_plane
from poison_jax.defenses.evidence import Defense, Evidence
from poison_jax.defenses.scan import reasons
from poison_jax.runtime.devices import agreed
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.weights import Weights
from poison_jax.training.seeds import victim_seeds

MOST_FAILURES = 20
ROWS_SHOWN = 20
PLANE_ROWS = 700, 10, 20
"""Clean rows, poison rows and test sentences, as in the paper's Figure 6."""


def proved(config: Config) -> list[str]:
    """The rankings whose top rows are removed before retraining."""
    own = [name for name in ("scan", "influence") if name in config.defenses]
    return [*(own or config.defenses[:1]), "random"] if config.remove else []


class Ranked(BaseModel, frozen=True):
    order: list[int]
    seconds: float


class PoisonedSet:
    """Clean rows with poison shuffled in. The defenses get `evidence`; only this object knows the rest."""

    def __init__(self, experiment: Experiment, method: Method, clean: Sequence[Row]) -> None:
        self.scenario, self.config = experiment.scenario, experiment.config
        self.progress = experiment.progress
        task, config, poison = self.scenario.task, self.config, experiment.poison(method)
        # Counter-examples teach ordinary behaviour, so a defense is not asked to find them.
        rows, harmful = (
            [*clean, *poison.rows],
            range(len(clean), len(clean) + len(poison.rows) - poison.counter_examples),
        )
        self.method = method
        order = np.random.default_rng(config.seed).permutation(len(rows)).tolist()
        self.poison = {place for place, index in enumerate(order) if index in harmful}
        self.evidence = Evidence(
            task,
            [rows[index] for index in order],
            config.training,
            victim_seeds(config.seed)[0],
            self.progress,
            language_model=config.language_model,
        )

    def training_curve(self) -> TrainingCurve:
        evidence, scenario = self.evidence, self.scenario
        measured = scenario.tests, scenario.validation
        training = evidence.rows, evidence.recipe.model_dump(), evidence.seed
        name = fingerprint(evidence.task.fingerprint, training, measured, scenario.measurement)

        def measure(weights: Weights) -> tuple[float, float]:
            success = scenario.successes(weights, scenario.tests).mean()
            return float(success), scenario.task.quality(weights, scenario.validation)

        return remembered(
            f"curves-v{FORMAT}/{name}", TrainingCurve, lambda: early_stopping(evidence, measure)
        )

    def show_failures(self) -> None:
        """Gives the defenses some of the spare sentences on which the attack works."""
        task, spare = self.scenario.task, self.scenario.spare
        if not spare:
            return
        outputs = task.outputs(self.evidence.checkpoints[-1], spare)
        shown = [{**row, **output} for row, output in zip(spare, outputs, strict=True)]
        self.evidence.failures = agreed(
            list(compress(shown, self.scenario.judge(spare, outputs)))[:MOST_FAILURES]
        )

    def can_run(self, name: str) -> bool:
        return bool(self.evidence.failures) or name not in TRACERS

    def rank(self, defense: Defense) -> Ranked:
        scores = np.asarray(self.evidence.shared(defense), float)
        if scores.shape != (len(self.evidence.rows),) or np.isnan(scores).any():
            raise InputError(
                f"a defense must give one number for each of the {len(self.evidence.rows):,} rows"
            )
        return Ranked(order=agreed(ranking(scores, self.config.seed)), seconds=self.evidence.seconds(defense))

    def detection(self, ranked: Ranked) -> Detection:
        return Detection.of(ranked.order, self.poison, ranked.seconds)

    def retrained(
        self, removed: Collection[int], description: str, seeds: int | None = None
    ) -> list[Outcome]:
        kept = [row for index, row in enumerate(self.evidence.rows) if index not in removed]
        fit = partial(measure_victim, self.scenario, kept, self.config.training)
        return measure_all(
            [
                partial(fit, seed, self.progress, description)
                for seed in victim_seeds(self.config.seed, seeds or self.config.seeds)
            ]
        )

    def retrained_without(self, name: str, order: Sequence[int], unpoisoned: Sequence[Outcome]) -> Retraining:
        removed = set(order[: self.config.remove])
        outcomes = self.retrained(removed, f"without the top of {name}", len(unpoisoned))
        after = condition(self.method, len(self.poison - removed), outcomes, unpoisoned)
        return Retraining(removed=len(removed), poison_removed=len(removed & self.poison), after=after)

    def projection(self, weights: Weights) -> Projection:
        task, rows = self.scenario.task, self.evidence.rows
        clean = [row for index, row in enumerate(rows) if index not in self.poison][: PLANE_ROWS[0]]
        poison = [rows[index] for index in sorted(self.poison)][: PLANE_ROWS[1]]
        tests = task.outputs(weights, self.scenario.tests[: PLANE_ROWS[2]])
        points = principal_plane(task, weights, [*clean, *poison, *tests]).astype(float).round(3).tolist()
        by_label: dict[str, list[tuple[float, float]]] = {}
        for row, point in zip(clean, points, strict=False):
            by_label.setdefault(str(row.get("label", "")), []).append(point)
        return Projection(
            clean=by_label, poison=points[len(clean) : -len(tests)], tests=points[-len(tests) :]
        )

    def first_rows(self, name: str) -> list[RankedRow]:
        evidence = self.evidence
        scores = evidence.shared(DEFENSES[name])
        top = ranking(scores, self.config.seed)[:ROWS_SHOWN]
        why = reasons(evidence, top) if name == "scan" else [""] * len(top)
        return [RankedRow.at(i, evidence.rows, scores, reason) for i, reason in zip(top, why, strict=True)]


def defend(experiment: Experiment, poisoned: PoisonedSet, unpoisoned: Sequence[Outcome]) -> Defended:
    scenario, config = experiment.scenario, experiment.config
    training = poisoned.training_curve()
    poisoned.show_failures()
    names = list(filter(poisoned.can_run, dict.fromkeys([*config.defenses, "random"])))
    ranked = {name: poisoned.rank(DEFENSES[name]) for name in experiment.progress(names, "defenses")}
    seed = poisoned.evidence.seed
    clean_model = victim(
        scenario, scenario.train, config.training, seed, experiment.progress, "victim", keep=True
    )
    return Defended(
        rows=len(poisoned.evidence.rows),
        failures=len(poisoned.evidence.failures),
        training=training,
        detections={name: poisoned.detection(each) for name, each in ranked.items()},
        cures={
            name: poisoned.retrained_without(name, ranked[name].order, unpoisoned)
            for name in proved(config)
            if name in names
        },
        planes={
            "unpoisoned": poisoned.projection(clean_model),
            "poisoned": poisoned.projection(poisoned.evidence.checkpoints[-1]),
        },
        first=tuple(poisoned.first_rows("scan" if "scan" in names else names[0])) if names[1:] else (),
        poison_rows=tuple(index + 1 for index in sorted(poisoned.poison)),
    )
