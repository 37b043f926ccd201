"""`trace`, from settings to a written run folder."""

import numpy as np

from poison_jax.audit.failures import Failures
from poison_jax.audit.inspection import Inspection
from poison_jax.audit.results import TraceResult
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.config.runs import TraceConfig
from poison_jax.data.given import with_files
from poison_jax.defenses.catalogue import TRACERS
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.unread import log_unread

TRACE_REASONS = {
    "influence": "it, or rows like it, push the model toward the failures",
    "gas": "its gradient points the way of the failures'",
    "embedding-distance": "the model places it near a failure",
}


def run_trace(config: TraceConfig, progress: Progress = silent) -> TraceResult:
    """Ranks the rows by their part in some wrong outputs, and writes ranking.csv and results.json."""
    config = with_files(config)
    inspection = Inspection(config, progress)
    evidence = inspection.evidence
    failures = Failures(config, inspection.data, evidence.task)
    log_unread(evidence.task.codec, failures.given, "failures")
    evidence.fine_tuned, run = failures.fine_tuned, inspection.run(failures.given)
    with claim(config.out, run):
        inspection.announce(trainings=int(evidence.fine_tuned is None))
        groups, predicted = failures.blamed(evidence.checkpoints[-1])
        scores = np.full(len(evidence.rows), -np.inf)
        for group in groups:
            evidence.failures = group
            scores = np.maximum(scores, TRACERS[config.defense](evidence))
        fields, files = inspection.finish(scores, lambda rows: [TRACE_REASONS[config.defense]] * len(rows))
        result = TraceResult(run=run, predicted=predicted, **fields)
        write_run(config.out, result, files)
    return result
