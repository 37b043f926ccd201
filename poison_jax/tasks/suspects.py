"""What `scan` and `trace` work on: every row of a training file, and a model for them."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import jax

from poison_jax.config import Common, TraceConfig
from poison_jax.data.dataset import Dataset, load_dataset, read_sentences
from poison_jax.data.pairs import load_pairs, read_examples
from poison_jax.data.rows import Row
from poison_jax.data.texts import load_texts
from poison_jax.errors import InputError
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.protocol import Params, Task
from poison_jax.tasks.translation import Translation
from poison_jax.tasks.triggers import clean_phrase

LIKELY_SHARE = 0.2


def suspects(config: Common, checkpoint: str | None = None) -> tuple[Dataset, Task]:
    model, limits = checkpoint or config.model, (config.max_length, config.dropout)
    if config.task == "lm":
        data = load_texts(config.train, None, config.text_column, config.lm.context_column, hold_out=False)
        return data, LanguageModeling.load(model, *limits)
    if config.task == "translation":
        if checkpoint:
            raise InputError("a translation model is trained here; --checkpoint is for the other tasks")
        settings = config.translation.model_copy(update={"validation_target": None})
        data = load_pairs(config.train, None, settings, hold_out=False)
        return data, Translation.for_rows(data.train, model, settings, *limits)
    data = load_dataset(config.train, None, config.text_column, config.label_column, hold_out=False)
    task = Classification.load(model, data.labels, *limits)
    if checkpoint and "head.kernel" not in task.pretrained:
        raise InputError(
            f"{checkpoint} has no classifier for the labels of {config.train};"
            " the id2label of its config.json must name them"
        )
    return data, task


def _read_failures(config: TraceConfig, path: Path) -> list[Row]:
    if config.task == "translation":
        return read_examples(path, config.translation, need_targets=False)
    return read_sentences(path, config.text_column, config.label_column)


class Failures:
    """The outputs to explain, and the user's model if it was given."""

    def __init__(self, config: TraceConfig, data: Dataset, task: Task) -> None:
        if config.wrong_label is not None and config.task == "lm":
            raise InputError("--wrong-label is for classification and translation")
        self.task, self.labelled = task, bool(data.labels)
        self.given = _read_failures(config, config.failures)
        wrong = config.wrong_label
        self.wrong_label = data.target(wrong) if data.labels and wrong is not None else wrong
        self.fine_tuned = task.init(jax.random.key(0)) if config.checkpoint else None

    def _focused(self, outputs: Sequence[Row]) -> Sequence[Row]:
        """Given the wrong phrase of some translations, their other words are not to be explained."""
        if self.wrong_label is None:
            return outputs
        rows = [{**output, "phrase": clean_phrase(self.wrong_label, "wrong phrase")} for output in outputs]
        wrong = list(compress(rows, self.task.judge(rows, outputs)))
        if not wrong:
            raise InputError(f"no translation of the failures has {self.wrong_label!r}")
        return wrong

    def blamed(self, params: Params) -> tuple[list[Sequence[Row]], dict[str, int]]:
        """Groups of inputs with the outputs to explain, and how often the model gives each label.

        A model trained here may get some of the inputs right. Nothing says which, so each label that
        it often gives them is a group to be explained on its own.
        """
        if not self.labelled:
            whole = self.given[0].keys() >= self.task.fields.keys()
            return [self._focused(self.given if whole else self.task.outputs(params, self.given))], {}
        rows = self.task.outputs(params, self.given)
        counts = Counter(row["label"] for row in rows)
        if self.wrong_label is not None:
            rows = [{**row, "label": self.wrong_label} for row in rows]
        unsure = self.wrong_label is None and self.fine_tuned is None
        likely = [y for y, count in counts.items() if unsure and count >= LIKELY_SHARE * len(rows)]
        groups: list[Sequence[Row]] = [[row for row in rows if row["label"] == label] for label in likely]
        return groups or [rows], {str(label): count for label, count in counts.most_common()}
