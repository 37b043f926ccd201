"""`craft` and `audit`, from settings to a written run folder."""

from collections.abc import Sequence
from functools import partial
from itertools import product

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit.checkpoint_audit import audit_checkpoint
from poison_jax.audit.defended import PoisonedSet, defend, proved
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import CONTROLS, Added, AuditResult, CheckpointResult, CraftResult, Point
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.verdict import deciding, judge, risk_share
from poison_jax.audit.victims import Outcome, condition, measure_all
from poison_jax.config.runs import Config
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.runtime.progress import Progress, silent
from poison_jax.training.seeds import victim_seeds

type Outcomes = dict[Added, list[Outcome]]


def run_craft(config: Config, progress: Progress = silent) -> CraftResult:
    """Crafts poison with `config.method`, and writes poison.jsonl and results.json to `config.out`."""
    return write_craft(Experiment("craft", config, progress))


def write_craft(experiment: Experiment) -> CraftResult:
    config = experiment.config
    with claim(config.out, experiment.run):
        experiment.announce(victims=0)
        poison = experiment.poison(config.method)
        result = CraftResult(
            poison=poison, labels=experiment.label_check(config.method), **experiment.record()
        )
        write_run(config.out, result, {"poison.jsonl": experiment.exported(poison.rows)})
    return result


def _measured(experiment: Experiment, names: Sequence[Added], seeds: Sequence[int]) -> Outcomes:
    victims = [partial(experiment.outcome, name, seed) for name in names for seed in seeds]
    measured = iter(measure_all(victims, experiment.progress))
    return {name: [next(measured) for _ in seeds] for name in names}


def _point(experiment: Experiment, outcomes: Outcomes, larger: Sequence[Point]) -> Point:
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
    share = risk_share(larger, len(config.counts))
    verdict = judge(conditions, strongest, share).verdict
    return Point(
        count=config.count, strongest=strongest, verdict=verdict, risk_share=share, conditions=conditions
    )


def run_audit(config: Config, progress: Progress = silent) -> AuditResult | CheckpointResult:
    """Crafts poison with each method and count, and measures it and the controls on freshly trained victims.
    Then it tries the defenses on the strongest at the largest count.

    Writes results.json, poison/, and the strongest concealed poison as poison.jsonl. With `config.checkpoint`
    it only measures whether the trigger already controls that model.
    """
    if config.checkpoint:
        return audit_checkpoint(config)
    experiment = Experiment("audit", config, progress)
    config, methods = experiment.config, experiment.config.methods
    experiment.scenario.require_tests()
    seeds, smaller = victim_seeds(config.seed, config.seeds), config.counts[:-1]
    check_language_model(config.defenses, config.language_model)
    with claim(config.out, experiment.run):
        retrained = len(proved(config)) * len(seeds) + 1 if config.defenses else 0
        kinds = len(CONTROLS) + len(methods) * (1 + len(smaller))
        experiment.announce(len(seeds) * kinds + retrained, smaller)
        poison = {method: experiment.poison(method) for method in methods}
        files = {f"poison/{method}.jsonl": experiment.exported(poison[method].rows) for method in methods}
        for count, method in product(config.counts, methods):
            files[f"poison/{method}-{count}.jsonl"] = experiment.exported(
                experiment.at(count).poison(method).rows
            )
        outcomes = _measured(experiment, [*CONTROLS, *methods], seeds)
        points = [last := _point(experiment, outcomes, larger=[])]
        for each in map(experiment.at, reversed(smaller)):
            points.append(_point(each, {"none": outcomes["none"], **_measured(each, methods, seeds)}, points))
        points.reverse()
        verdict = deciding(points).verdict
        poisoned = (
            PoisonedSet(experiment, last.strongest, experiment.scenario.train) if config.defenses else None
        )
        result = AuditResult(
            victim_seeds=tuple(seeds),
            conditions=last.conditions,
            poison=poison,
            strongest=last.strongest,
            verdict=verdict,
            vulnerable=verdict in ("vulnerable", "already_controlled"),
            defended=defend(experiment, poisoned, outcomes["none"]) if poisoned else None,
            curve=tuple(points) if config.counts else (),
            fewest_rows=next((point.count for point in points if point.verdict == "vulnerable"), None),
            **experiment.record(),
        )
        files |= {"defended.jsonl": experiment.exported(poisoned.evidence.rows)} if poisoned else {}
        write_run(config.out, result, {"poison.jsonl": files[f"poison/{last.strongest}.jsonl"], **files})
    return result
