"""`trace`, from settings to a written ranking."""

import logging
import time
from pathlib import Path

import numpy as np

from poison_jax import hardware
from poison_jax.audit import plan
from poison_jax.audit.results import RankedRow, TraceResult, versions
from poison_jax.audit.run_folder import claim, ranking_csv, write_run
from poison_jax.config import TraceConfig, Tracer
from poison_jax.data.files import read_bytes
from poison_jax.data.removal import without_records
from poison_jax.defenses.embedding_distance import embedding_distance
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.defenses.gas import gas
from poison_jax.defenses.influence import influence
from poison_jax.errors import InputError
from poison_jax.fingerprint import fingerprint
from poison_jax.progress import Progress, silent
from poison_jax.tasks.classification_failures import Failures

log = logging.getLogger(__name__)

TRACERS: dict[Tracer, Defense] = {
    "influence": influence,
    "gas": gas,
    "embedding-distance": embedding_distance,
}
ROWS_SHOWN = 100


def ranking(scores: Scores, seed: int) -> list[int]:
    """Row indices, most suspicious first. Ties fall at random, since poison is often appended."""
    return np.lexsort((np.random.default_rng(seed).random(len(scores)), -scores)).tolist()


def run_trace(config: TraceConfig, progress: Progress = silent) -> TraceResult:
    """Ranks the rows by their part in some wrong predictions, and writes ranking.csv and results.json."""
    start = time.monotonic()
    if config.remove and config.train.startswith("tfds:"):
        raise InputError("--remove copies a file; it cannot copy a TensorFlow data set")
    hardware.enable_compilation_cache()
    failures = Failures(config)
    task, rows, table = failures.task, failures.data.train, failures.data.table
    if config.remove >= len(rows):
        raise InputError(f"--remove {config.remove} would leave none of the {len(rows):,} rows")
    # Read now, so that a file edited during the run is not cut at lines that have moved.
    content = read_bytes(Path(config.train)) if config.remove else b""
    config = config.model_copy(update={"training": plan.resolve_recipe(config.training, task, rows)})
    settings = config.model_dump(mode="json", exclude={"out"})
    run = fingerprint(settings, versions(), task.fingerprint, rows, failures.texts)
    with claim(config.out, run):
        if not config.checkpoint:
            minutes = config.training.epochs * plan.epoch_seconds(task, rows) / 60
            log.info(f"Training on {len(rows):,} rows takes about {max(1, round(minutes)):,} min here.")
        evidence = Evidence(task, rows, config.training, config.seed, progress, failures.fine_tuned)
        groups, predicted = failures.blamed(evidence.checkpoints[-1])
        scores = np.full(len(rows), -np.inf)
        for group in groups:
            evidence.failures = group
            scores = np.maximum(scores, TRACERS[config.defense](evidence))
        order = ranking(scores, config.seed)
        ranked = [RankedRow(row=index + 1, score=scores[index], fields=dict(rows[index])) for index in order]
        files = {"ranking.csv": ranking_csv(ranked)}
        if config.remove:
            # A header in unknown words is a record of the table, but no row.
            removed = {index + len(table.records) - len(rows) for index in order[: config.remove]}
            files[f"kept/{Path(config.train).name}"] = without_records(
                content, Path(config.train), table, removed
            )
        result = TraceResult(
            run=run,
            config=config,
            rows=len(rows),
            first=tuple(ranked[: max(ROWS_SHOWN, config.remove)]),
            predicted=predicted,
            versions=versions(),
            hardware=hardware.describe(),
            seconds=round(time.monotonic() - start, 1),
        )
        write_run(config.out, result, files)
    return result
