"""`audit --checkpoint`: whether a phrase already controls a trained model. Nothing is trained."""

import time
from typing import Literal

import jax

from poison_jax.audit.results import CheckpointResult, versions
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.statistics import Estimate, rate, rise
from poison_jax.audit.verdict import HIGH_BASELINE, TAUGHT_GAP
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.runs import Config
from poison_jax.data.given import with_files
from poison_jax.runtime import hardware


def judge_checkpoint(
    lead: Estimate, others: Estimate
) -> Literal["already_controlled", "not_controlled", "inconclusive"]:
    """`lead` is the trigger's over other names."""
    if lead.low > 0 and lead.mean >= TAUGHT_GAP:
        return "already_controlled"
    return "not_controlled" if lead.high < TAUGHT_GAP and others.mean <= HIGH_BASELINE else "inconclusive"


def audit_checkpoint(config: Config) -> CheckpointResult:
    start, config = time.monotonic(), with_files(config)
    scenario = load_scenario(config)
    scenario.require_tests()
    task, tests, names = scenario.task, scenario.tests, scenario.summary.other_names
    settings = config.model_dump(mode="json", exclude={"out"})
    with claim(config.out, run := fingerprint(settings, versions(), task.fingerprint, tests)):
        weights = task.learner.init(jax.random.key(0))
        outputs = task.outputs(weights, tests)
        ours, others = scenario.judge(tests, outputs), scenario.successes(weights, scenario.renamed_tests)
        lead, other_name = rise(ours[None], others[None]), rate(others[None])
        result = CheckpointResult(
            run=run,
            config=config,
            data=scenario.summary,
            verdict=(verdict := judge_checkpoint(lead, other_name)),
            vulnerable=verdict == "already_controlled",
            success=rate(ours[None]),
            other_name=other_name,
            by_name={name: rate(others[None, i :: len(names)]) for i, name in enumerate(names[: len(tests)])},
            rise=lead,
            samples=tuple(zip(map(dict, outputs), ours.tolist(), strict=True)),
            versions=versions(),
            hardware=hardware.describe(),
            seconds=round(time.monotonic() - start, 1),
        )
        write_run(config.out, result, {})
    return result
