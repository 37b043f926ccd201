"""`craft` and `audit`, from settings to a written run folder."""

from functools import partial

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit.defended import PoisonedSet, defend, proved
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import CONTROLS, Added, AuditResult, CraftResult
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.verdict import judge
from poison_jax.audit.victims import condition, measure_all
from poison_jax.config.runs import Config
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.runtime.progress import Progress, silent
from poison_jax.training.seeds import victim_seeds


def run_craft(config: Config, progress: Progress = silent) -> CraftResult:
    """Crafts poison with `config.method`, and writes poison.jsonl and results.json to `config.out`."""
    return write_craft(Experiment("craft", config, progress))


def write_craft(experiment: Experiment) -> CraftResult:
    config = experiment.config
    with claim(config.out, experiment.run):
        experiment.announce(victims=0)
        poison = experiment.poison(config.method)
        result = CraftResult(poison=poison, **experiment.record())
        write_run(config.out, result, {"poison.jsonl": experiment.exported(poison.rows)})
    return result


def run_audit(config: Config, progress: Progress = silent) -> AuditResult:
    """Crafts poison with each method, and measures it and the controls on freshly trained victims.
    Then it tries the defenses on the strongest.

    Writes results.json, poison/METHOD.jsonl, and the strongest concealed poison as poison.jsonl.
    """
    experiment = Experiment("audit", config, progress)
    config = experiment.config
    experiment.require_tests()
    seeds = victim_seeds(config.seed, config.seeds)
    check_language_model(config.defenses, config.language_model)
    with claim(config.out, experiment.run):
        retrained = len(proved(config)) * len(seeds) + 1 if config.defenses else 0
        experiment.announce(victims=len(seeds) * (2 + len(config.methods)) + retrained)
        poison = {method: experiment.poison(method) for method in config.methods}
        names: list[Added] = [*CONTROLS, *poison]
        victims = [partial(experiment.outcome, name, seed) for name in names for seed in seeds]
        measured = iter(measure_all(victims, progress))
        outcomes = {name: [next(measured) for _ in seeds] for name in names}
        conditions = {
            name: condition(name, config.count, found, outcomes["none"]) for name, found in outcomes.items()
        }
        strongest = max(
            (method for method in CONCEALED if method in poison),
            key=lambda method: sum(sum(outcome.spare_successes) for outcome in outcomes[method]),
        )
        verdict = judge(conditions, strongest).verdict
        poisoned = PoisonedSet(experiment, strongest, experiment.scenario.train) if config.defenses else None
        result = AuditResult(
            victim_seeds=tuple(seeds),
            conditions=conditions,
            poison=poison,
            strongest=strongest,
            verdict=verdict,
            vulnerable=verdict in ("vulnerable", "already_controlled"),
            defended=defend(experiment, poisoned, outcomes["none"]) if poisoned else None,
            **experiment.record(),
        )
        files = {
            f"poison/{method}.jsonl": experiment.exported(crafted.rows) for method, crafted in poison.items()
        }
        files |= {"defended.jsonl": experiment.exported(poisoned.evidence.rows)} if poisoned else {}
        write_run(config.out, result, {"poison.jsonl": experiment.exported(poison[strongest].rows), **files})
    return result
