"""`scan` and `trace`, from settings to a written ranking."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from poison_jax.audit import costs, plan
from poison_jax.audit.failures import Failures
from poison_jax.audit.results import RankedRow, ScanResult, TraceResult, versions
from poison_jax.audit.run_folder import claim, ranking_csv, write_run
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.programs import start_run
from poison_jax.config.runs import ScanConfig, TraceConfig
from poison_jax.data.given import with_files
from poison_jax.data.removal import without_records
from poison_jax.defenses.catalogue import TRACERS, ranking
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.defenses.scan import reasons, scan
from poison_jax.runtime import hardware
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.progress import WORK_BEGINS, Progress, roughly, silent
from poison_jax.tasks.unread import log_unread

log = logging.getLogger(__name__)

ROWS_SHOWN = 100
FLAGGED_SHARE = 0.1
TRACE_REASONS = {
    "influence": "it, or rows like it, push the model toward the failures",
    "gas": "its gradient points the way of the failures'",
    "embedding-distance": "the model places it near a failure",
}


class _Inspection:
    """The steps that both commands take."""

    def __init__(self, config: ScanConfig | TraceConfig, progress: Progress) -> None:
        self.start = time.monotonic()
        if config.remove and config.train.startswith("tfds:"):
            raise InputError("--remove copies a file; it cannot copy a TensorFlow data set")
        start_run()
        data, task = TASKS[config.task].load(config)
        self.data = data
        plan.check_remove(config.remove, len(data.train))
        self.copied = [table for table in (data.table, data.aligned) if table and config.remove]
        names = [file.name for table in self.copied for file in table.files]
        if len(set(names)) < len(names):
            raise InputError("--remove copies the training files into one folder, so their names must differ")
        self.unread = log_unread(task.codec, data.train)
        recipe = plan.resolve_recipe(config.training, task, data.train)
        costs.check_training_memory(task, data.train, recipe)
        self.config = config.model_copy(update={"training": recipe})
        self.evidence = Evidence(task, data.train, recipe, config.seed, progress)

    def run(self, *inputs: object) -> str:
        settings, evidence = self.config.model_dump(mode="json", exclude={"out"}), self.evidence
        return fingerprint(settings, versions(), evidence.task.fingerprint, evidence.rows, inputs)

    def announce(self) -> None:
        evidence = self.evidence
        epochs = costs.EPOCHS_TO_RANK + (evidence.recipe.epochs if evidence.fine_tuned is None else 0)
        seconds = epochs * costs.epoch_seconds(evidence.task, evidence.rows)
        log.info(f"Ranking {len(evidence.rows):,} rows takes {roughly(seconds)} here.", extra=WORK_BEGINS)

    def finish(
        self, scores: Scores, explain: Callable[[Sequence[int]], Sequence[str]]
    ) -> tuple[dict[str, Any], Mapping[str, bytes]]:
        """The fields of `Ranking` but its hash, and the run's files."""
        config, rows, position = self.config, self.data.train, self.data.table.position
        order, shown = ranking(scores, config.seed), max(ROWS_SHOWN, config.remove)
        flagged = order[: max(shown, int(FLAGGED_SHARE * len(rows)))]
        why = dict(zip(flagged, explain(flagged), strict=True))
        ranked = [
            RankedRow(row=position(i) + 1, score=scores[i], fields=dict(rows[i]), reason=why.get(i, ""))
            for i in order
        ]
        files = {"ranking.csv": ranking_csv(ranked)}
        for table in self.copied:
            kept = without_records(table, order[: config.remove])
            files |= {f"kept/{name}": content for name, content in kept.items()}
        fields = {
            "config": config,
            "rows": len(rows),
            "first": ranked[:shown],
            "unread": self.unread,
            "versions": versions(),
            "hardware": hardware.describe(),
            "seconds": round(time.monotonic() - self.start, 1),
        }
        return fields, files


def run_scan(config: ScanConfig, progress: Progress = silent) -> ScanResult:
    """Ranks the rows with no knowledge of any attack, and writes ranking.csv and results.json."""
    config = with_files(config)
    inspection = _Inspection(config, progress)
    check_language_model(config.signals, config.language_model)
    evidence, run = inspection.evidence, inspection.run()
    evidence.language_model = config.language_model
    how = tuple(dict.fromkeys(config.signals)), config.clusters
    with claim(config.out, run):
        inspection.announce()
        fields, files = inspection.finish(scan(evidence, *how), lambda rows: reasons(evidence, rows, *how))
        result = ScanResult(run=run, **fields)
        write_run(config.out, result, files)
    return result


def run_trace(config: TraceConfig, progress: Progress = silent) -> TraceResult:
    """Ranks the rows by their part in some wrong outputs, and writes ranking.csv and results.json."""
    config = with_files(config)
    inspection = _Inspection(config, progress)
    evidence = inspection.evidence
    failures = Failures(config, inspection.data, evidence.task)
    log_unread(evidence.task.codec, failures.given, "failures")
    evidence.fine_tuned, run = failures.fine_tuned, inspection.run(failures.given)
    with claim(config.out, run):
        inspection.announce()
        groups, predicted = failures.blamed(evidence.checkpoints[-1])
        scores = np.full(len(evidence.rows), -np.inf)
        for group in groups:
            evidence.failures = group
            scores = np.maximum(scores, TRACERS[config.defense](evidence))
        fields, files = inspection.finish(scores, lambda rows: [TRACE_REASONS[config.defense]] * len(rows))
        result = TraceResult(run=run, predicted=predicted, **fields)
        write_run(config.out, result, files)
    return result
