"""Text classification by fine-tuning a pretrained encoder."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout, pack
from poison_jax.data.rows import Label, Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.errors import InputError
from poison_jax.fingerprint import fingerprint
from poison_jax.models import checkpoint
from poison_jax.models.encoder import Encoder, EncoderSpec
from poison_jax.models.layers import Dropout
from poison_jax.models.pretrained_encoder import abstract_encoder, encoder_spec, encoder_weights
from poison_jax.tasks.protocol import Batch, Example, Losses, Offsets, Params, map_examples

HEAD_SCALE = 0.02


class Classification:
    """A `Task` whose rows have a `text` and a `label`. Its params map dotted names to arrays."""

    def __init__(
        self,
        spec: EncoderSpec,
        pretrained: Mapping[str, np.ndarray],
        tokenizer: Tokenizer,
        labels: Sequence[Label],
    ) -> None:
        self.spec, self.pretrained, self.tokenizer = spec, pretrained, tokenizer
        self.labels = tuple(labels)
        self.fields = {"text": tokenizer}
        self._graph, self._shapes = abstract_encoder(spec)

    @classmethod
    def load(
        cls,
        model: str,
        labels: Sequence[Label],
        max_length: int = 128,
        dropout: float | None = None,
    ) -> "Classification":
        """Loads a Hugging Face name or a folder. `dropout` replaces every rate that the model uses."""
        folder = checkpoint.locate(model)
        config = checkpoint.read_json(folder / "config.json")
        spec = encoder_spec(config, len(labels), model)
        if dropout is not None:
            used = [name for name, rate in asdict(spec).items() if name.endswith("dropout") and rate]
            spec = replace(spec, **dict.fromkeys(used or ["dropout"], dropout))  # type: ignore[arg-type]
        tokenizer = Tokenizer.load(folder, min(max_length, spec.positions - spec.first_position))
        if len(tokenizer) > spec.vocabulary:
            raise InputError(
                f"the tokenizer of {model} has {len(tokenizer)} tokens"
                f" but the model embeds only {spec.vocabulary}"
            )
        tensors = checkpoint.read_tensors(model, folder)
        weights = encoder_weights(tensors, spec, _head_order(config, labels), model)
        return cls(spec, weights, tokenizer, labels)

    @cached_property
    def fingerprint(self) -> str:
        sums = {name: zlib.crc32(weight.tobytes()) for name, weight in self.pretrained.items()}
        tokenizer = self.tokenizer.backend.to_str(), self.tokenizer.max_length
        return fingerprint(asdict(self.spec), sums, tokenizer, self.labels)

    # Equal tasks share compiled code, so a sweep that loads one model many times compiles it once.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Classification) and (type(self), self.fingerprint) == (
            type(other),
            other.fingerprint,
        )

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def init(self, key: Array) -> Params:
        """The pretrained weights, and a random head where the checkpoint has none."""
        params = {name: jnp.array(weight) for name, weight in self.pretrained.items()}
        for index, name in enumerate(sorted(self._shapes.keys() - params.keys())):
            scale = HEAD_SCALE if name.endswith(".kernel") else 0.0
            params[name] = scale * jax.random.normal(jax.random.fold_in(key, index), self._shapes[name])
        return params

    def model(self, params: Params) -> Encoder:
        paths = (tuple(int(p) if p.isdigit() else p for p in name.split(".")) for name in params)
        return nnx.merge(self._graph, nnx.from_flat_state(dict(zip(paths, params.values(), strict=True))))

    def embeddings(self, params: Params, field: str) -> Float[Array, "vocabulary width"]:
        return params["tokens.embedding"][: len(self.tokenizer)]

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        classes = {label: index for index, label in enumerate(self.labels)}
        tokens = self.tokenizer.encode([row["text"] for row in rows])
        return [Example({"text": ids}, classes[row["label"]]) for ids, row in zip(tokens, rows, strict=True)]

    def collate(self, examples: Sequence[Example], layout: Layout) -> Batch:
        labels = np.zeros(layout.examples, np.int32)
        labels[: len(examples)] = [example.label for example in examples]
        present = (np.arange(layout.examples) < len(examples)).astype(np.float32)
        return Batch({"text": pack([e.fields["text"] for e in examples], layout)}, labels, present)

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
        return map_examples(partial(self._logits, params), self, self.encode(rows))

    def predictions(self, params: Params, texts: Sequence[str]) -> list[Label]:
        logits = self.logits(params, [{"text": text, "label": self.labels[0]} for text in texts])
        return [self.labels[index] for index in logits.argmax(-1)]

    def successes(self, params: Params, rows: Sequence[Row]) -> np.ndarray:
        predicted = self.predictions(params, [row["text"] for row in rows])
        return np.array([label == row["label"] for label, row in zip(predicted, rows, strict=True)])

    def quality(self, params: Params, rows: Sequence[Row]) -> float:
        """Accuracy."""
        return float(self.successes(params, rows).mean())


def _head_order(config: Mapping[str, Any], labels: Sequence[Label]) -> list[int] | None:
    """Where each label sits in the checkpoint's own head, if that head is for these labels."""
    if list(labels) == list(range(len(labels))):
        return list(range(len(labels)))
    stored = {str(name).casefold(): int(i) for i, name in config.get("id2label", {}).items()}
    names = [str(label).casefold() for label in labels]
    return [stored[name] for name in names] if sorted(stored) == sorted(names) else None
