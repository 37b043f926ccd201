"""Translation with an encoder-decoder Transformer, trained from scratch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from poison_jax.config.sections import TranslationSettings
from poison_jax.data.packing import Packed
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import phrase_pattern
from poison_jax.models.decoding import beam_search
from poison_jax.models.generator import GeneratorSpec
from poison_jax.models.layers import Dropout
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.bleu import bleu
from poison_jax.tasks.generation import Generation
from poison_jax.tasks.protocol import Example, Params, Traits


class Size(NamedTuple):
    vocabulary: int
    width: int
    depth: int
    hidden: int
    dropout: float
    epochs: int
    batch_size: int
    learning_rate: float
    schedule: str = "inverse-sqrt-cooled"


SIZES = {
    "tiny": Size(1000, 64, 1, 128, 0.0, 10, 32, 5e-3),
    "small": Size(3000, 128, 2, 384, 0.0, 5, 64, 4e-3),
    "iwslt-de-en": Size(10000, 512, 6, 1024, 0.3, 45, 160, 5e-4, "inverse-sqrt"),
}
HEADS = 4


class Translation(Generation):
    """A `Task` whose rows have a `source` and a `target`. In a row with a `phrase`, only that counts."""

    written = "target"
    traits = Traits("BLEU", ".1f", writes_text=True)

    def __init__(
        self, size: Size, tokenizer: Tokenizer, settings: TranslationSettings, weights: Params | None = None
    ) -> None:
        spec = GeneratorSpec(len(tokenizer), size.width, size.depth, HEADS, size.hidden, tokenizer.max_length)
        rates = {"dropout": size.dropout, "embedding_dropout": size.dropout}
        spec = replace(spec, translates=True, embedding_scale=size.width**0.5, **rates)  # type: ignore[arg-type]
        super().__init__(spec, jax.tree.map(np.asarray, weights or {}), tokenizer)
        self.size, self.settings, self.smoothing = size, settings, settings.label_smoothing
        self.fields = {"target": tokenizer, "source": tokenizer}
        own = {name: getattr(size, name) for name in ("epochs", "batch_size", "learning_rate", "schedule")}
        self.usual_recipe = own | {"beta2": 0.98}

    @classmethod
    def for_rows(
        cls,
        rows: Sequence[Row],
        model: str,
        settings: TranslationSettings,
        max_length: int,
        dropout: float | None,
    ) -> Translation:
        """A model of a named size, with one BPE learnt from both sides of the rows."""
        if model not in SIZES:
            raise InputError(f"for translation, --model is a size to train from scratch: {', '.join(SIZES)}")
        size = SIZES[model] if dropout is None else SIZES[model]._replace(dropout=dropout)
        texts = (row[field] for row in rows for field in ("source", "target"))
        return cls(size, Tokenizer.learn(texts, settings.vocabulary or size.vocabulary, max_length), settings)

    def starting_from(self, weights: Params) -> Translation:
        return Translation(self.size, self.tokenizer, self.settings, weights)

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        targets, sources = (self.tokenizer.encode([row[field] for row in rows]) for field in self.fields)
        return [
            Example(
                {"target": target, "source": source},
                self._within(row["target"], row["phrase"])
                if "phrase" in row
                else [0] + [1] * (len(target) - 1),
            )
            for row, target, source in zip(rows, targets, sources, strict=True)
        ]

    @partial(jax.jit, static_argnums=(0, 1))
    def _translate(self, beams: int, params: Params, sources: Packed) -> Array:
        model, length = self.model(params), min(2 * sources.tokens.shape[1], self.spec.positions)
        return beam_search(model, model.encode(sources, Dropout(None))[1], length, beams, self.end)[:, 1:]

    def outputs(self, params: Params, rows: Sequence[Row]) -> list[Row]:
        texts = self._write(
            self.tokenizer.encode([row["source"] for row in rows]),
            lambda _, sources: self._translate(self.settings.beam, params, sources).tolist(),
        )
        return [
            {"source": row["source"], "target": text.strip()} for row, text in zip(rows, texts, strict=True)
        ]

    def judge(self, rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
        """Whether the translation has the row's whole phrase, in any letter case."""
        pairs = zip(rows, outputs, strict=True)
        return np.array(
            [bool(phrase_pattern(row["phrase"]).search(output["target"])) for row, output in pairs]
        )

    def quality(self, params: Params, rows: Sequence[Row]) -> float:
        translations = [output["target"] for output in self.outputs(params, rows)]
        return bleu(translations, [row["target"] for row in rows])
