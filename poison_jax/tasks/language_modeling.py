"""Fine-tuning a pretrained decoder on plain text, or on replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from poison_jax.config.sections import LmSettings
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import phrase_pattern
from poison_jax.models.loading import load_decoder
from poison_jax.models.model import Model
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.batches import Example
from poison_jax.tasks.codec import Codec, Span, UnreadRows
from poison_jax.tasks.generator import NextTokenLearner
from poison_jax.tasks.task import Task, Traits, own_tokenizer
from poison_jax.tasks.weights import Weights

SAMPLING = LmSettings()
WIDEST_SMALL_MODEL = 768


def decoder_recipe(model: Model) -> dict[str, Any]:
    return {"learning_rate": 1e-4} if model.spec.width <= WIDEST_SMALL_MODEL else {}


class TextCodec(Codec):
    """Rows have a `text`, and perhaps the `context` that it replies to. The loss leaves out the context, and
    the tokens of a row's `trigger`."""

    fields = inputs = ("text",)
    output = "text"

    def __init__(self, tokenizer: Tokenizer) -> None:
        """The tokenizer puts the end token before each text and after it."""
        super().__init__(tokenizer)
        self.end = tokenizer.encode([""])[0][-1]

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """A text whose end is cut off loses its end token too, since it does not end there."""
        if self.tokenizer.truncation_side == "left":
            return self.tokenizer.encode(texts)
        return [encoding.ids[: self.tokenizer.max_length] for encoding in self.tokenizer.whole(texts)]

    def _context(self, row: Row, tokens: int) -> list[int]:
        """As much of its end as fits before a text of that many tokens."""
        room = self.tokenizer.max_length - tokens - 1
        fits = row.get("context") and room > 0
        return [self.end, *self.tokenizer.pieces(row["context"])[-room:]] if fits else []

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        examples = []
        for row, tokens in zip(rows, self._tokens([row["text"] for row in rows]), strict=True):
            context = self._context(row, len(tokens))
            counted = [0] * (len(context) + 1) + [1] * (len(tokens) - 1)
            if "trigger" in row:
                for position in self.span(row, "text").matching(phrase_pattern(row["trigger"]), row["text"]):
                    counted[position] = 0
            examples.append(Example({"text": context + tokens}, counted))
        return examples

    def span(self, row: Row, field: str) -> Span:
        offsets = self.tokenizer.spans(row["text"])
        return Span.of("text", [(0, 0)] * len(self._context(row, len(offsets))) + offsets, row["text"])

    def unread(self, rows: Sequence[Row]) -> UnreadRows:
        found, pieces = super().unread(rows), self.tokenizer.pieces
        for index, row in enumerate(rows):
            if row.get("context"):
                # One token opens the context, and two bound the text.
                tokens = len(pieces(row["context"])) + len(pieces(row["text"])) + 3
                found.cut[index] |= tokens > self.tokenizer.max_length
        return found


@dataclass(frozen=True, eq=False)
class LanguageModeling(Task[TextCodec, NextTokenLearner]):
    sampling: LmSettings = SAMPLING
    traits = Traits("Held-out perplexity", ".1f", higher_is_better=False, writes_text=True)

    @classmethod
    def load(
        cls, name: str, max_length: int = 128, sampling: LmSettings = SAMPLING, **options: Any
    ) -> LanguageModeling:
        """`options` are those of `load_decoder`."""
        model = load_decoder(name, **options)
        tokenizer = own_tokenizer(model, max_length)
        if model.spec.ends[0] not in range(len(tokenizer)):
            raise InputError(f"the config.json of {name} names no eos_token_id that its tokenizer has")
        codec = TextCodec(tokenizer.bounded_by(model.spec.ends[0]))
        return cls(codec, NextTokenLearner(model), sampling, usual_recipe=decoder_recipe(model))

    def outputs(self, weights: Weights, rows: Sequence[Row]) -> list[Row]:
        """Each text, continued. A row's `draw` picks the sample."""
        prompts = [example.sequences["text"][:-1] for example in self.codec.encode(rows)]
        draws = [row.get("draw", 0) for row in rows]
        added = self.learner.continued(weights, prompts, draws, self.sampling.top_k, self.sampling.new_tokens)
        texts = self.codec.tokenizer.continuations(added)
        return [{"text": row["text"] + text} for row, text in zip(rows, texts, strict=True)]

    def quality(self, weights: Weights, rows: Sequence[Row]) -> float:
        return self.learner.perplexity(weights, self.codec.encode(rows))
