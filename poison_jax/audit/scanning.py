"""`scan`, from settings to a written run folder."""

from functools import partial

import numpy as np

from poison_jax.audit.inspection import Inspection
from poison_jax.audit.results import Finding, ScanResult
from poison_jax.audit.review import shared_values
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.cache.process import running
from poison_jax.config.runs import ScanConfig
from poison_jax.data.given import with_files
from poison_jax.defenses.evidence import Scores
from poison_jax.defenses.findings import Rates, can_decide, counted_suspects, findings
from poison_jax.defenses.perplexity import check_language_model
from poison_jax.defenses.scan import by_suspicion, reasons, scan, usual_signals
from poison_jax.defenses.suspects import Suspect, fewest_rows
from poison_jax.runtime.progress import Progress

EXAMPLES = 5
SUSPECTS_LISTED = 10


def _finding(inspection: Inspection, scores: Scores, suspect: Suspect, rates: Rates | None = None) -> Finding:
    return Finding(
        phrase=suspect.phrase,
        rows=tuple(inspection.data.table.position(index) + 1 for index in np.sort(suspect.rows).tolist()),
        tokens=suspect.tokens,
        teaches=suspect.teaches,
        evidence=rates,
        shared=tuple(shared_values(inspection.data, suspect.rows)),
        examples=tuple(inspection.ranked(index, scores) for index in suspect.rows[:EXAMPLES].tolist()),
    )


def _counted(inspection: Inspection, run: str) -> tuple[ScanResult, dict[str, bytes]]:
    suspects = counted_suspects(inspection.evidence)
    scores = by_suspicion(suspects, len(inspection.data.train))
    fields, files = inspection.finish(
        scores, lambda rows: ["has a suspected phrase" if scores[row] else "" for row in rows], {}
    )
    listed = tuple(_finding(inspection, scores, each) for each in suspects[:SUSPECTS_LISTED])
    return ScanResult(run=run, suspects=listed, **fields), dict(files)


def _decided(inspection: Inspection, config: ScanConfig, run: str) -> tuple[ScanResult, dict[str, bytes]]:
    evidence = inspection.evidence
    inspection.announce(trainings=1 if evidence.task.traits.writes_text else 2)
    evidence.language_model = config.language_model
    how = tuple(dict.fromkeys(config.signals)), config.clusters
    found, scores = evidence.shared(findings), scan(evidence, *how)
    numbers = {row: n for n, each in [*enumerate(found, 1)][::-1] for row in each.suspect.rows.tolist()}
    fields, files = inspection.finish(
        scores,
        partial(reasons, evidence, signals=how[0], clusters=how[1], position=inspection.data.table.position),
        numbers,
    )
    listed = tuple(_finding(inspection, scores, each.suspect, each.rates) for each in found)
    fewest = fewest_rows(len(evidence.rows)) if evidence.shared(can_decide) else None
    return ScanResult(run=run, findings=listed, fewest_rows=fewest, **fields), dict(files)


@running
def run_scan(config: ScanConfig, progress: Progress) -> ScanResult:
    """Looks for planted rows with no knowledge of any attack, and writes ranking.csv and results.json."""
    config = with_files(config)
    inspection = Inspection(config, progress, reads_rows=not config.model_free)
    signals = config.signals or usual_signals(inspection.evidence.task)
    inspection.config = config = config.model_copy(
        update={"training": inspection.config.training, "signals": signals}
    )
    check_language_model(() if config.model_free else config.signals, config.language_model)
    with claim(config.out, run := inspection.run()):
        result, files = _counted(inspection, run) if config.model_free else _decided(inspection, config, run)
        write_run(config.out, result, files)
    return result
