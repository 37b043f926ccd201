"""Classifying a text, or a pair of texts, by fine-tuning a pretrained encoder."""

from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.data.rows import Label, Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models.layers import Dropout
from poison_jax.models.loading import load_classifier
from poison_jax.tasks.batches import Batch, Example, map_examples
from poison_jax.tasks.codec import Codec, Span, UnreadRows
from poison_jax.tasks.learner import Learner, Losses, Offsets, log_odds
from poison_jax.tasks.task import Task, Traits, own_tokenizer
from poison_jax.tasks.weights import Weights


class LabelCodec(Codec):
    """Rows have a `text`, perhaps a `text_pair`, and a `label`."""

    output = "label"

    def __init__(
        self, tokenizer: Tokenizer, labels: Sequence[Label], label_names: Mapping[str, int], paired: bool
    ) -> None:
        super().__init__(tokenizer, list(labels), paired)
        self.labels, self.label_names, self.paired = tuple(labels), label_names, paired
        self.fields = self.inputs = ("text", "text_pair") if paired else ("text",)

    def _inputs(self, rows: Sequence[Row]) -> list[Any]:
        return [(row["text"], row["text_pair"]) if self.paired else row["text"] for row in rows]

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        classes = {label: index for index, label in enumerate(self.labels)}
        return [
            Example({"text": read.ids}, classes[row["label"]], read.type_ids if self.paired else None)
            for read, row in zip(
                self.tokenizer.cutting.encode_batch_fast(self._inputs(rows)), rows, strict=True
            )
        ]

    def span(self, row: Row, field: str) -> Span:
        (read,) = self.tokenizer.cutting.encode_batch(self._inputs([row]))
        own = zip(read.offsets, read.sequence_ids, strict=True)
        return Span.of("text", [at if i == self.fields.index(field) else (0, 0) for at, i in own], row[field])

    def unread(self, rows: Sequence[Row]) -> UnreadRows:
        found = super().unread(rows)
        if self.paired:
            found.cut[:] = self.tokenizer.too_long(self._inputs(rows))
        return found


class Classifier(Learner):
    def losses(
        self, weights: Weights, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses:
        logits = self._bound(weights)(batch.sequences["text"], key, offsets["text"] if offsets else None)
        entropy = optax.softmax_cross_entropy_with_integer_labels(logits, batch.labels)
        return Losses(entropy * batch.present, jnp.asarray(batch.present))

    def margins(self, weights: Weights, batch: Batch) -> Float[Array, " examples"]:
        return log_odds(self._bound(weights)(batch.sequences["text"]), batch.labels) * batch.present

    def features(self, weights: Weights, batch: Batch) -> Float[Array, "examples width"]:
        return self._bound(weights).features(batch.sequences["text"], Dropout(None))

    def states(self, weights: Weights, batch: Batch) -> Float[Array, "examples layers width"]:
        return self._bound(weights).states(batch.sequences["text"])

    @partial(jax.jit, static_argnums=0)
    def logits(self, weights: Weights, batch: Batch) -> Float[Array, "examples classes"]:
        return self._bound(weights)(batch.sequences["text"])


class Classification(Task[LabelCodec, Classifier]):
    traits = Traits("Clean accuracy", ".1%")

    @classmethod
    def load(
        cls,
        name: str,
        labels: Sequence[Label],
        max_length: int = 128,
        label_names: Mapping[str, int] = MappingProxyType({}),
        paired: bool = False,
        **options: Any,
    ) -> Classification:
        """`options` are those of `load_classifier`."""
        model = load_classifier(name, labels, label_names=label_names, **options)
        return cls(
            LabelCodec(own_tokenizer(model, max_length), model.labels, label_names, paired), Classifier(model)
        )

    def logits(self, weights: Weights, rows: Sequence[Row]) -> Float[np.ndarray, "rows classes"]:
        examples = self.codec.encode([{**row, "label": self.codec.labels[0]} for row in rows])
        return map_examples(Classifier.logits, self.learner, examples, weights)

    def outputs(self, weights: Weights, rows: Sequence[Row]) -> list[Row]:
        classes = self.logits(weights, rows).argmax(-1)
        return [{**row, "label": self.codec.labels[i]} for row, i in zip(rows, classes, strict=True)]

    def quality(self, weights: Weights, rows: Sequence[Row]) -> float:
        """Accuracy."""
        pairs = zip(rows, self.outputs(weights, rows), strict=True)
        return float(np.mean([row["label"] == output["label"] for row, output in pairs]))
