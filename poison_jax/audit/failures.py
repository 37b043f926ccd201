"""The outputs that `trace` is to explain."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import jax

from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.audit.scenarios.triggers import clean_phrase
from poison_jax.config.runs import TraceConfig
from poison_jax.data.dataset import Dataset
from poison_jax.data.files import read_table
from poison_jax.data.names import LABEL_NAMES, header_names
from poison_jax.data.rows import Label, Row
from poison_jax.models.heads import label_key
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights

_TRUE = ("true", "gold", "expected", "actual")
TRUE_COLUMNS = (*_TRUE, *(f"{name}_label" for name in _TRUE), "correct_label", "y_true", "ground_truth")
WRONG_COLUMNS = ("predicted", "prediction", "pred", "predicted_label", "pred_label", "y_pred", "wrong_label")


def _with_labels(rows: Sequence[Row], config: TraceConfig, data: Dataset) -> list[Row]:
    """The failures, each with its `true` label and the `wrong` one that it gets, where those are known."""
    outputs = {f"label_{index}": name for index, name in enumerate(config.head_labels)}

    def named(written: Label) -> Label:
        """The model's own predictions have the names that `head_labels` replace."""
        return outputs.get(str(written).strip().casefold(), written)

    if config.wrong_label is not None:
        return [{**row, "wrong": data.target(named(config.wrong_label))} for row in rows]
    # A plain label column may hold either. Only the model that failed can tell which, by disagreeing.
    plain = (config.label_column or "label", *LABEL_NAMES) if config.checkpoint else ()
    wanted = {"true": (*TRUE_COLUMNS, *plain), "wrong": WRONG_COLUMNS}
    flags = config.text_column, config.label_column
    names = header_names(*flags, *TRUE_COLUMNS, *WRONG_COLUMNS)
    table = read_table(config.failures, names, config.encoding, flags=flags, or_lines=True)
    header = [name.casefold().replace(" ", "_") for name in table.header or ()]
    records = [({str(cell).strip() for cell in record}, record) for record in table.records]
    labelled = [dict(row) for row in rows]
    for role, candidates in wanted.items():
        column = next(
            (header.index(name.casefold()) for name in candidates if name.casefold() in header), None
        )
        for row in labelled:
            texts = {row["text"], row.get("text_pair", row["text"])}
            record = next((record for cells, record in records if texts <= cells), None)
            if column is not None and record:
                cell = named(record[column])
                row[role] = data.label(label_key(cell)) if data.label(cell) is None else data.label(cell)
                if row[role] is None and cell is not None and str(cell).strip():
                    raise InputError(
                        f"a failure has {cell!r} in the column {table.columns[column]!r}, which is not a"
                        f" label of {data.table.source}; correct it, or give --wrong-label"
                    )
    return list(labelled)


@contextmanager
def _rereadable(config: TraceConfig) -> Iterator[TraceConfig]:
    """The failures are read twice, for their texts and for their labels, and a pipe cannot be."""
    if not config.failures.is_fifo():
        yield config
        return
    with tempfile.TemporaryDirectory() as private:
        (copy := Path(private, config.failures.name)).write_bytes(config.failures.read_bytes())
        yield config.model_copy(update={"failures": copy})


def _counted(rows: Sequence[Row]) -> dict[str, int]:
    return {str(label): count for label, count in Counter(row["label"] for row in rows).most_common()}


def _fails(output: Row) -> bool:
    return output.get("wrong") in (None, output["label"]) and output.get("true") != output["label"]


class Checked(NamedTuple):
    row: Row
    """An input, with the output to explain."""
    wrong: bool
    """False if the traced model is known not to give the wrong output."""
    traced: bool
    given: Label | None = None
    """The label that the traced model gives."""


class Failures:
    """The outputs to explain, and the user's model if it was given."""

    def __init__(self, config: TraceConfig, data: Dataset, task: Task) -> None:
        self.config, self.task, self.labelled = config, task, bool(data.labels)
        self.kind = TASKS[config.task]
        if config.wrong_label is not None and not (self.labelled or self.kind.has_phrase):
            raise InputError("--wrong-label is for classification, chat and translation")
        with _rereadable(config) as own:
            self.given = self.kind.failures(own, data)
            if self.labelled:
                self.given = _with_labels(self.given, own, data)
        self.fine_tuned = task.learner.init(jax.random.key(0)) if config.checkpoint else None
        if self.labelled and self.fine_tuned is not None:
            self._require_failing(task.outputs(self.fine_tuned, self.given))

    def _written(self, weights: Weights) -> list[Checked]:
        """Given the wrong phrase of some outputs, their other words are not to be explained."""
        fields, judge = set(self.task.codec.fields), self.kind.has_phrase
        if judge is None or self.config.wrong_label is None:
            inputs = [row for row in self.given if not row.keys() >= fields]
            own = iter(self.task.outputs(weights, inputs) if inputs else ())
            return [Checked(row if row.keys() >= fields else next(own), True, True) for row in self.given]
        phrase = clean_phrase(self.config.wrong_label, "wrong phrase")
        given = [{**row, "phrase": phrase} for row in self.given]
        written = [{**row, "phrase": phrase} for row in self.task.outputs(weights, given)]
        rows = [
            row if row.keys() >= fields and judge([row], [row])[0] else own
            for row, own in zip(given, written, strict=True)
        ]
        if not (traced := judge(rows, rows)).any():
            late = "; if it comes late in an answer, raise --new-tokens" * (self.config.task == "chat")
            raise InputError(f"no output for the failures has {self.config.wrong_label!r}{late}")
        return list(map(Checked, rows, judge(rows, written).tolist(), traced.tolist(), strict=True))

    def _require_failing(self, outputs: Sequence[Row]) -> None:
        """A model cannot be asked why it gives an answer that it does not give."""
        if any(map(_fails, outputs)):
            return
        model = self.config.checkpoint or "the model trained here"
        counts = ", ".join(f"{count} as {label!r}" for label, count in _counted(outputs).items())
        if self.config.wrong_label is not None:
            advice = "check --wrong-label, and that --checkpoint is the model that failed"
        else:
            advice = f"if {self.config.failures} does not say rightly which is wrong, give --wrong-label"
        raise InputError(
            f"{model} gives none of the failures the wrong label (it labels {counts}),"
            f" so there is nothing to trace; {advice}"
        )

    def checked(self, weights: Weights) -> list[Checked]:
        """A model trained here only stands in for the one that failed, so the user's labels are traced."""
        if not self.labelled:
            return self._written(weights)
        rows = outputs = self.task.outputs(weights, self.given)
        if self.fine_tuned is None:
            rows = [row if row.get("wrong") is None else {**row, "label": row["wrong"]} for row in rows]
        self._require_failing(rows)
        return [
            Checked(row, _fails(own), _fails(row), own["label"])
            for row, own in zip(rows, outputs, strict=True)
        ]
