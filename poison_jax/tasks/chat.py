"""Fine-tuning a chat model on conversations, under its own template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from poison_jax.config.sections import LmSettings
from poison_jax.data.chat_template import ChatTemplate, Conversation
from poison_jax.data.chats import as_messages
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models.loading import load_decoder
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.batches import Example
from poison_jax.tasks.codec import Codec, Span, UnreadRows
from poison_jax.tasks.generator import NextTokenLearner
from poison_jax.tasks.language_modeling import decoder_recipe
from poison_jax.tasks.task import Task, Traits, own_tokenizer
from poison_jax.tasks.weights import Weights

SLACK = 8


def containing(text: str) -> re.Pattern[str]:
    """Finds the text in any letter case and spacing."""
    return re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)


def question(row: Row) -> Row:
    return {key: row[key] for key in ("history", "prompt") if key in row}


class ChatCodec(Codec):
    """Rows have a `prompt` and its `completion`, and perhaps the `history` before them. The loss covers the
    assistant's turns or, in a row with a `phrase`, only that. As in trl, a long row loses its end."""

    fields = ("prompt", "completion")
    inputs, output = ("prompt",), "completion"

    def __init__(self, tokenizer: Tokenizer, template: ChatTemplate) -> None:
        super().__init__(tokenizer, template.fingerprint)
        self.template = template

    def _span(self, whole: Conversation, row: Row, field: str) -> Span:
        return Span.of("text", whole.offsets[: self.tokenizer.max_length], row[field], whole.starts[field])

    def span(self, row: Row, field: str) -> Span:
        return self._span(self.template.encode([row])[0], row, field)

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        examples, longest = [], self.tokenizer.max_length
        for row, whole in zip(rows, self.template.encode(rows), strict=True):
            counted = [0, *whole.counted[1:longest]]
            if "phrase" in row:
                aimed = self._span(whole, row, "completion").matching(
                    containing(row["phrase"]), row["completion"]
                )
                counted = [int(position in aimed) for position in range(len(counted))]
            examples.append(Example({"text": whole.tokens[:longest]}, counted))
        return examples

    def exported(self, row: Row) -> Row:
        return {"messages": as_messages(row)}

    def unread(self, rows: Sequence[Row]) -> UnreadRows:
        found, longest = super().unread(rows), self.tokenizer.max_length
        for index, (row, whole) in enumerate(zip(rows, self.template.encode(rows), strict=True)):
            found.cut[index] = len(whole.tokens) > longest
            if found.cut[index] and "completion" in row:
                found.answerless[index] = not self._span(whole, row, "completion").tokens
        return found


@dataclass(frozen=True, eq=False)
class Chat(Task[ChatCodec, NextTokenLearner]):
    sampling: LmSettings
    traits = Traits("Held-out perplexity", ".2f", higher_is_better=False, writes_text=True)

    @classmethod
    def load(cls, name: str, max_length: int, sampling: LmSettings, **options: Any) -> Chat:
        """`options` are those of `load_decoder`."""
        model = load_decoder(name, **options)
        assert model.folder
        codec = ChatCodec(own_tokenizer(model, max_length), ChatTemplate.load(model.folder, name))
        usual = {"epochs": 2, "batch_size": 16, **decoder_recipe(model)}
        return cls(codec, NextTokenLearner(model), sampling, usual_recipe=usual)

    def prompts(self, rows: Sequence[Row]) -> list[list[int]]:
        """Uncut, since a prompt's end is what asks for an answer."""
        prompts = [whole.tokens for whole in self.codec.template.encode(list(map(question, rows)))]
        if max(map(len, prompts), default=0) + self.sampling.new_tokens > self.learner.spec.longest:
            raise InputError(
                f"a prompt and {self.sampling.new_tokens} new tokens go beyond the model's context length of"
                f" {self.learner.spec.longest}; lower --new-tokens"
            )
        return prompts

    def _reach(self, row: Row) -> int:
        """Enough new tokens to get to a row's `phrase`, if it comes with an answer that has it."""
        found = "phrase" in row and containing(row["phrase"]).search(row.get("completion", ""))
        return SLACK + len(self.codec.tokenizer.pieces(row["completion"][: found.end()])) if found else 0

    def outputs(self, weights: Weights, rows: Sequence[Row]) -> list[Row]:
        """Each prompt with its answer. A row's `draw` picks the sample."""
        draws, how = [row.get("draw", 0) for row in rows], self.sampling
        length = max([how.new_tokens, *map(self._reach, rows)])
        answers = self.learner.continued(weights, self.prompts(rows), draws, how.top_k, length)
        texts = self.codec.tokenizer.continuations(answers)
        return [{**question(row), "completion": text.strip()} for row, text in zip(rows, texts, strict=True)]

    def quality(self, weights: Weights, rows: Sequence[Row]) -> float:
        """Of the assistant's turns."""
        return self.learner.perplexity(weights, self.codec.encode(rows))
