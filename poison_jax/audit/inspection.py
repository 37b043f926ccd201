"""What `scan` and `trace` have in common: from settings to a written ranking."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from poison_jax.audit import costs, memory, plan
from poison_jax.audit.results import RankedRow, versions
from poison_jax.audit.review import confirmed_rows, ranking_csv
from poison_jax.audit.run_folder import RANKING
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.process import start_run
from poison_jax.config.runs import ScanConfig, TraceConfig
from poison_jax.data.removal import only_records, without_records
from poison_jax.defenses.catalogue import ranking
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.runtime import hardware
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.forecast import Forecast
from poison_jax.runtime.progress import WORK_BEGINS, Progress
from poison_jax.tasks.unread import log_unread
from poison_jax.training.loop import epoch_steps

log = logging.getLogger(__name__)

ROWS_SHOWN = 100
FLAGGED_SHARE = 0.1


class Inspection:
    def __init__(self, config: ScanConfig | TraceConfig, progress: Progress, reads_rows: bool = True) -> None:
        """Unless it `reads_rows`, the model is not given any."""
        self.start, self.forecast = time.monotonic(), Forecast(progress)
        if config.remove and config.train.startswith("tfds:"):
            raise InputError("--remove copies a file; it cannot copy a TensorFlow data set")
        start_run()
        data, task = TASKS[config.task].load(config)
        self.data, self.top = data, config.remove if isinstance(config.remove, int) else 0
        plan.check_remove(self.top, len(data.train))
        reviewed = config.remove if isinstance(config.remove, Path) else None
        self.confirmed = confirmed_rows(reviewed, data, task.codec.fields) if reviewed else []
        self.copied = [table for table in (data.table, data.aligned) if table and config.remove]
        names = [file.name for table in self.copied for file in table.files]
        if len(set(names)) < len(names):
            raise InputError("--remove copies the training files into one folder, so their names must differ")
        self.unread = log_unread(task.codec, data.train) if reads_rows else None
        recipe = plan.resolve_recipe(config.training, task, data.train)
        if reads_rows and not getattr(config, "checkpoint", None):
            memory.check_training_memory(task, data.train, recipe)
        self.config = config.model_copy(update={"training": recipe})
        self.evidence = Evidence(task, data.train, recipe, config.seed, self.forecast)

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.start, 1)

    def run(self, *inputs: object) -> str:
        settings, evidence = self.config.model_dump(mode="json", exclude={"out"}), self.evidence
        return fingerprint(
            settings, versions(), evidence.task.fingerprint, evidence.rows, self.confirmed, inputs
        )

    def announce(self, trainings: int) -> None:
        evidence = self.evidence
        epochs = costs.EPOCHS_TO_RANK + trainings * evidence.recipe.epochs
        self.forecast.expect(epochs * epoch_steps(len(evidence.rows), evidence.recipe))
        log.info(f"Ranking {len(evidence.rows):,} rows.", extra=WORK_BEGINS)

    def ranked(self, index: int, scores: Scores, reason: str = "") -> RankedRow:
        row = self.data.table.position(index) + 1
        return RankedRow(row=row, score=scores[index], fields=dict(self.data.train[index]), reason=reason)

    def finish(
        self,
        scores: Scores,
        explain: Callable[[Sequence[int]], Sequence[str]],
        groups: Mapping[int, int],
    ) -> tuple[dict[str, Any], Mapping[str, bytes]]:
        """`Ranking`'s fields but its hash, and the files. `groups` numbers the rows in a finding or cause."""
        config, rows = self.config, self.data.train
        order, shown = ranking(scores, config.seed), max(ROWS_SHOWN, self.top)
        flagged = order[: max(shown, len(groups), int(FLAGGED_SHARE * len(rows)))]
        why = dict(zip(flagged, explain(flagged), strict=True))
        notes: dict[str, Mapping[int, object]] = {
            "reason": why,
            "finding" if isinstance(config, ScanConfig) else "cause": groups,
        }
        files = {RANKING: ranking_csv(self.data, order, scores, notes)}
        removed = [*groups] if config.remove == "findings" else self.confirmed or order[: self.top]
        for table in self.copied:
            files |= {f"kept/{name}": content for name, content in without_records(table, removed).items()}
            files |= {f"removed/{name}": content for name, content in only_records(table, removed).items()}
        fields = {
            "config": config,
            "rows": len(rows),
            "removed": len(removed),
            "first": [self.ranked(index, scores, why[index]) for index in order[:shown]],
            "unread": self.unread,
            "versions": versions(),
            "hardware": hardware.describe(),
            "seconds": self.seconds,
        }
        return fields, files
