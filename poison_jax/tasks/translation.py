"""Translation with an encoder-decoder Transformer: a pretrained T5, or one trained from scratch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from poison_jax.config.sections import TranslationSettings
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import phrase_pattern
from poison_jax.models.loading import load_encoder_decoder, new_encoder_decoder
from poison_jax.tasks.batches import Example
from poison_jax.tasks.bleu import bleu
from poison_jax.tasks.codec import Codec, Span, UnreadRows
from poison_jax.tasks.generator import NextTokenLearner
from poison_jax.tasks.task import Task, Traits, own_tokenizer
from poison_jax.tasks.weights import Weights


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


class TranslationCodec(Codec):
    """Rows have a `source` and a `target`. In a row with a `phrase`, only that counts."""

    fields = ("target", "source")
    inputs, output = ("source",), "target"

    def __init__(self, tokenizer: Tokenizer, prefix: str, opening: Sequence[int] = ()) -> None:
        """`opening` is the decoder's first token, unless the tokenizer puts that there."""
        super().__init__(tokenizer, prefix, list(opening))
        self.prefix, self.opening = prefix, list(opening)

    def sources(self, rows: Sequence[Row]) -> list[list[int]]:
        return self.tokenizer.encode([self.prefix + row["source"] for row in rows])

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        examples, targets = [], self.tokenizer.encode([row["target"] for row in rows])
        for row, source, tokens in zip(rows, self.sources(rows), targets, strict=True):
            target = self.opening + tokens
            counted = [0] + [1] * (len(target) - 1)
            if "phrase" in row:
                aimed = self.span(row, "target").matching(phrase_pattern(row["phrase"]), row["target"])
                counted = [int(position in aimed) for position in range(len(target))]
            examples.append(Example({"target": target, "source": source}, counted))
        return examples

    def span(self, row: Row, field: str) -> Span:
        if field == "source":
            return Span.of(
                field, self.tokenizer.spans(self.prefix + row[field]), row[field], len(self.prefix)
            )
        return Span.of(field, [(0, 0)] * len(self.opening) + self.tokenizer.spans(row[field]), row[field])

    def prose(self, row: Row) -> str:
        return row["target"]

    def unread(self, rows: Sequence[Row]) -> UnreadRows:
        found = super().unread(rows)
        found.cut[:] |= np.array(self.tokenizer.too_long([self.prefix + row["source"] for row in rows]), bool)
        return found


@dataclass(frozen=True, eq=False)
class Translation(Task[TranslationCodec, NextTokenLearner]):
    beams: int = 1
    traits = Traits("BLEU", ".1f", writes_text=True)

    @classmethod
    def load(cls, name: str, max_length: int, settings: TranslationSettings, **options: Any) -> Translation:
        """`options` are those of `load_encoder_decoder`."""
        model = load_encoder_decoder(name, **options)
        codec = TranslationCodec(own_tokenizer(model, max_length), settings.prefix, [model.spec.start])
        learner = NextTokenLearner(model, settings.label_smoothing)
        return cls(codec, learner, settings.beam, usual_recipe={"learning_rate": 3e-4})

    @classmethod
    def for_rows(
        cls,
        rows: Sequence[Row],
        name: str,
        settings: TranslationSettings,
        max_length: int,
        dropout: float | None,
    ) -> Translation:
        """An untrained model of a named size, with one BPE learnt from both sides of the rows."""
        size = SIZES[name] if dropout is None else SIZES[name]._replace(dropout=dropout)
        texts = (row[field] for row in rows for field in ("source", "target"))
        tokenizer = Tokenizer.learn(texts, settings.vocabulary or size.vocabulary, max_length)
        model = new_encoder_decoder(
            len(tokenizer), size.width, size.depth, size.hidden, max_length, size.dropout
        )
        usual = {key: getattr(size, key) for key in ("epochs", "batch_size", "learning_rate", "schedule")}
        codec, learner = (
            TranslationCodec(tokenizer, settings.prefix),
            NextTokenLearner(model, settings.label_smoothing),
        )
        return cls(codec, learner, settings.beam, usual_recipe=usual | {"beta2": 0.98})

    def starting_from(self, weights: Weights) -> Translation:
        model = self.learner.model.starting_from(jax.tree.map(np.asarray, weights.whole))
        return replace(self, learner=NextTokenLearner(model, self.learner.smoothing))

    def outputs(self, weights: Weights, rows: Sequence[Row]) -> list[Row]:
        tokenizer = self.codec.tokenizer
        written = self.learner.translated(weights, self.codec.sources(rows), self.beams, tokenizer.max_length)
        texts = tokenizer.backend.decode_batch(written)
        return [
            {"source": row["source"], "target": text.strip()} for row, text in zip(rows, texts, strict=True)
        ]

    def quality(self, weights: Weights, rows: Sequence[Row]) -> float:
        translations = [output["target"] for output in self.outputs(weights, rows)]
        return bleu(translations, [row["target"] for row in rows])
