"""`craft` and `audit`, from settings to a written run folder."""

import logging

from poison_jax.audit.checkpoint_audit import audit_checkpoint
from poison_jax.audit.defended import PoisonedSet, defend
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.results import AuditResult, CheckpointResult, CraftResult
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.seed_by_seed import Audit, in_short
from poison_jax.cache.process import running
from poison_jax.config.runs import Config
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.runtime.progress import Progress

log = logging.getLogger(__name__)


@running
def run_craft(config: Config, progress: Progress) -> CraftResult:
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


@running
def run_audit(config: Config, progress: Progress) -> AuditResult | CheckpointResult:
    """Crafts poison with each method and count, and measures it and the controls on freshly trained victims.
    Then it tries the defenses on the strongest at the largest count.

    Writes results.json, poison/, and the strongest concealed poison as poison.jsonl. With `config.checkpoint`
    it only measures whether the trigger already controls that model.
    """
    if config.checkpoint:
        return audit_checkpoint(config)
    experiment = Experiment("audit", config, progress)
    config, audit = experiment.config, Audit(experiment)
    experiment.scenario.require_tests()
    check_language_model(config.defenses, config.language_model)
    with claim(config.out, experiment.run):
        experiment.announce(audit.trainings_left(config.seeds), config.counts[:-1])
        files, result, defended = audit.craft(), audit.decide(), None
        if config.defenses:
            log.info(f"The defenses come next. The verdict: {in_short(result)}")
            experiment.expect(audit.trainings_left(len(audit.seeds)))
            poisoned = PoisonedSet(experiment, result.strongest, experiment.scenario.train)
            defended = defend(experiment, poisoned, audit.unpoisoned)
            files["defended.jsonl"] = experiment.exported(poisoned.evidence.rows)
        result = result.model_copy(update={"defended": defended, "finished": True, **experiment.record()})
        write_run(config.out, result, {"poison.jsonl": files[f"poison/{result.strongest}.jsonl"], **files})
    return result
