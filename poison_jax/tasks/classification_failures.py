"""Reads and checks what `trace` needs for a classifier, before any training starts."""

from collections import Counter

import jax

from poison_jax.config import TraceConfig
from poison_jax.data.dataset import load_dataset, read_sentences
from poison_jax.data.rows import Row
from poison_jax.errors import InputError
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.protocol import Params

LIKELY_SHARE = 0.2


class Failures:
    """The inputs to explain, the rows that may have caused them, and the user's model if it was given."""

    def __init__(self, config: TraceConfig) -> None:
        columns = config.text_column, config.label_column
        self.data = load_dataset(config.train, None, *columns, hold_out=False)
        self.texts = [row["text"] for row in read_sentences(config.failures, *columns)]
        self.wrong_label = None if config.wrong_label is None else self.data.target(config.wrong_label)
        model = config.checkpoint or config.model
        self.task = Classification.load(model, self.data.labels, config.max_length, config.dropout)
        if config.checkpoint and "head.kernel" not in self.task.pretrained:
            raise InputError(
                f"{config.checkpoint} has no classifier for the labels of {config.train};"
                " the id2label of its config.json must name them"
            )
        self.fine_tuned = self.task.init(jax.random.key(0)) if config.checkpoint else None

    def blamed(self, params: Params) -> tuple[list[list[Row]], dict[str, int]]:
        """Groups of inputs with the label to explain, and how often the model gives each label.

        A model trained here may get some of the inputs right. Nothing says which, so each label that
        it often gives them is a group to be explained on its own.
        """
        predicted = self.task.predictions(params, self.texts)
        counts = Counter(predicted)
        labels = predicted if self.wrong_label is None else [self.wrong_label] * len(predicted)
        rows: list[Row] = [{"text": t, "label": y} for t, y in zip(self.texts, labels, strict=True)]
        unsure = self.wrong_label is None and self.fine_tuned is None
        likely = [y for y, count in counts.items() if unsure and count >= LIKELY_SHARE * len(rows)]
        groups = [[row for row in rows if row["label"] == label] for label in likely]
        return groups or [rows], {str(label): count for label, count in counts.most_common()}
