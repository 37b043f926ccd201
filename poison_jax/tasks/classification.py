"""Text classification by fine-tuning a pretrained encoder."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout
from poison_jax.data.rows import Label, Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint
from poison_jax.models.encoder import Encoder, EncoderSpec
from poison_jax.models.heads import class_names, head_order, other_kind
from poison_jax.models.layers import Dropout
from poison_jax.models.pretrained_encoder import encoder_spec, encoder_weights, with_head
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.flax_task import FlaxTask, with_dropout
from poison_jax.tasks.protocol import Batch, Example, Losses, Offsets, Params, Traits, map_examples, successes

HEAD_SCALE = 0.02


class Classification(FlaxTask[Encoder]):
    """A `Task` whose rows have a `text` and a `label`."""

    traits = Traits("Clean accuracy", ".1%")

    def __init__(
        self,
        spec: EncoderSpec,
        pretrained: Mapping[str, np.ndarray],
        tokenizer: Tokenizer,
        labels: Sequence[Label],
        label_names: Mapping[str, int] = MappingProxyType({}),
    ) -> None:
        super().__init__(partial(Encoder, spec), pretrained, tokenizer)
        self.spec, self.labels, self.label_names = spec, tuple(labels), label_names
        self.fields = {"text": tokenizer}

    @classmethod
    def load(
        cls,
        model: str,
        labels: Sequence[Label],
        max_length: int = 128,
        dropout: float | None = None,
        label_names: Mapping[str, int] = MappingProxyType({}),
        fine_tuned: bool = False,
    ) -> Classification:
        """Loads a Hugging Face name or a folder. `dropout` replaces every rate that the model uses.

        Its head is kept if it is for these labels, by their own names or the file's `label_names`.
        Otherwise the head is new, which is an error for a model that must be `fine_tuned`.
        """
        folder = checkpoint.locate(model)
        config = checkpoint.read_json(folder / "config.json")
        spec = encoder_spec(config, len(labels), model)
        if dropout is not None:
            spec = with_dropout(spec, dropout)
        longest = min(max_length, spec.positions - spec.first_position)
        tokenizer = Tokenizer.load(folder, longest).within(spec.vocabulary, model)
        weights = encoder_weights(checkpoint.read_tensors(model, folder), spec)
        kind = other_kind(config, weights)
        order = None if kind else head_order(config, weights["head.kernel"].shape[-1], labels, label_names)
        if fine_tuned and kind:
            raise InputError(f"{model} has no classifier that gives a text one label: it is {kind}")
        if fine_tuned and order is None:
            raise InputError(
                f"{model} has no classifier for the labels {', '.join(map(str, labels))}: the id2label of"
                f" its config.json must name them, and names {', '.join(class_names(config))}"
            )
        return cls(spec, with_head(weights, spec, order, model), tokenizer, labels, label_names)

    @cached_property
    def fingerprint(self) -> str:
        return self._fingerprint(self.spec, self.labels)

    def _new_weight(self, name: str, key: Array) -> Array:
        return (HEAD_SCALE if name.endswith(".kernel") else 0.0) * jax.random.normal(key, self._shapes[name])

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        classes = {label: index for index, label in enumerate(self.labels)}
        tokens = self.tokenizer.encode([row["text"] for row in rows])
        return [Example({"text": ids}, classes[row["label"]]) for ids, row in zip(tokens, rows, strict=True)]

    def collate(self, examples: Sequence[Example], layout: Layout) -> Batch:
        labels = np.zeros(layout.examples, np.int32)
        labels[: len(examples)] = [example.label for example in examples]
        return self._batch(examples, layout, labels)

    def losses(
        self, params: Params, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses:
        logits = self.model(params)(batch.fields["text"], key, offsets["text"] if offsets else None)
        entropy = optax.softmax_cross_entropy_with_integer_labels(logits, batch.labels)
        return Losses(entropy * batch.present, jnp.asarray(batch.present))

    def features(self, params: Params, batch: Batch) -> Float[Array, "examples width"]:
        return self.model(params).features(batch.fields["text"], Dropout(None))

    def states(self, params: Params, batch: Batch) -> Float[Array, "examples layers width"]:
        return self.model(params).states(batch.fields["text"])

    @partial(jax.jit, static_argnums=0)
    def _logits(self, params: Params, batch: Batch) -> Float[Array, "examples classes"]:
        return self.model(params)(batch.fields["text"])

    def logits(self, params: Params, rows: Sequence[Row]) -> Float[np.ndarray, "rows classes"]:
        return map_examples(Classification._logits, self, self.encode(rows), params)

    def outputs(self, params: Params, rows: Sequence[Row]) -> list[Row]:
        logits = self.logits(params, [{**row, "label": self.labels[0]} for row in rows])
        return [{**row, "label": self.labels[i]} for row, i in zip(rows, logits.argmax(-1), strict=True)]

    def judge(self, rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
        return np.array([row["label"] == output["label"] for row, output in zip(rows, outputs, strict=True)])

    def quality(self, params: Params, rows: Sequence[Row]) -> float:
        """Accuracy."""
        return float(successes(self, params, rows).mean())
