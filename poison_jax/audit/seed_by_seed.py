"""An audit's poison, victims and verdict, each written as it arrives."""

import logging
import math
import shlex
from collections.abc import Sequence
from functools import partial
from itertools import batched, product

import jax

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit import costs
from poison_jax.audit.defended import proved
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import CONTROLS, Added, AuditResult, Point
from poison_jax.audit.run_folder import RESULTS, UNFINISHED, as_json, write_unfinished
from poison_jax.audit.verdict import deciding, is_settled, judge, look_share, risk_share
from poison_jax.audit.victims import Outcome, condition, measure_all
from poison_jax.training.seeds import victim_seeds

log = logging.getLogger(__name__)

type Outcomes = dict[Added, list[Outcome]]


def _point(experiment: Experiment, outcomes: Outcomes, share: float) -> Point:
    config = experiment.config
    conditions = {
        name: condition(name, config.count, found, outcomes["none"]) for name, found in outcomes.items()
    }
    for method in config.methods:
        conditions[method] = conditions[method].model_copy(update={"labels": experiment.label_check(method)})
    strongest = max(
        (method for method in CONCEALED if method in outcomes),
        key=lambda method: sum(sum(outcome.spare_successes) for outcome in outcomes[method]),
    )
    verdict = judge(conditions, strongest, share).verdict
    return Point(
        count=config.count, strongest=strongest, verdict=verdict, risk_share=share, conditions=conditions
    )


class Audit:
    """Its victims are trained a seed at a time, so that every seed ends in a whole result."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.config = experiment, (config := experiment.config)
        self.seeds: list[int] = []
        self.outcomes: dict[int, Outcomes] = {
            config.count: {name: [] for name in (*CONTROLS, *config.methods)},
            **{count: {name: [] for name in config.methods} for count in reversed(config.counts[:-1])},
        }

    @property
    def unpoisoned(self) -> list[Outcome]:
        return self.outcomes[self.config.count]["none"]

    def trainings_left(self, seeds: int) -> float:
        """If there are to be this many seeds in all."""
        victims = (seeds - len(self.seeds)) * sum(map(len, self.outcomes.values()))
        proofs = len(proved(self.config)) * seeds * bool(self.config.defenses)
        return victims + proofs + costs.defense_trainings(self.config)

    def craft(self) -> dict[str, bytes]:
        config, files = self.config, dict[str, bytes]()
        for count, method in product(self.outcomes, config.methods):
            names = [method] * (count == config.count) + [f"{method}-{count}"] * bool(config.counts)
            rows = self.experiment.exported(self.experiment.at(count).poison(method).rows)
            files |= (new := {f"poison/{name}.jsonl": rows for name in names})
            write_unfinished(config.out, new, config.input_files)
        return files

    def add(self, seeds: Sequence[int]) -> None:
        jobs = [(count, name, seed) for count, own in self.outcomes.items() for name in own for seed in seeds]
        victims = [partial(self.experiment.at(count).outcome, name, seed) for count, name, seed in jobs]
        for (count, name, _), outcome in zip(
            jobs, measure_all(victims, self.experiment.progress), strict=True
        ):
            self.outcomes[count][name].append(outcome)
        self.seeds += seeds

    def result(self) -> AuditResult:
        """With no defenses."""
        experiment, config, points = self.experiment, self.config, list[Point]()
        look = look_share(len(self.seeds), config.seeds, config.until_decided)
        for count, own in self.outcomes.items():
            share = risk_share(points, len(config.counts), look)
            points.append(_point(experiment.at(count), {"none": self.unpoisoned, **own}, share))
        points.reverse()
        verdict = deciding(points).verdict
        return AuditResult(
            victim_seeds=tuple(self.seeds),
            conditions=points[-1].conditions,
            poison={method: experiment.poison(method) for method in config.methods},
            strongest=points[-1].strongest,
            verdict=verdict,
            vulnerable=verdict in ("vulnerable", "already_controlled"),
            defended=None,
            curve=tuple(points) if config.counts else (),
            fewest_rows=next((point.count for point in points if point.verdict == "vulnerable"), None),
            risk_share=look,
            finished=False,
            **experiment.record(),
        )

    def decide(self) -> AuditResult:
        experiment, config = self.experiment, self.config
        # More devices than a seed has victims would stand idle.
        at_once = (
            1 if config.until_decided else math.ceil(jax.device_count() / len(self.outcomes[config.count]))
        )
        for seeds in batched(victim_seeds(config.seed, config.seeds), at_once, strict=False):
            experiment.expect(self.trainings_left(config.seeds))
            self.add(seeds)
            result = self.result()
            write_unfinished(config.out, {RESULTS: as_json(result)}, config.input_files)
            if len(self.seeds) == config.seeds or (config.until_decided and is_settled(result.verdict)):
                break
            log.info(f"After {len(self.seeds)} of {config.seeds} seeds: {in_short(result)}")
        return result


def in_short(result: AuditResult) -> str:
    best, clean = result.conditions[result.strongest].success, result.conditions["none"].success
    return (
        f"{result.verdict}; {result.strongest} gives {best.mean:.0%}, against {clean.mean:.0%} unpoisoned."
        f" For the rest, run poison-jax report {shlex.quote(str(result.config.out / UNFINISHED))}"
    )
