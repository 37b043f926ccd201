"""The half of a task that knows text and no weights."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.tasks.batches import Example


class Span(NamedTuple):
    """Where the model reads an editable field, among whatever template, prefix or other text is around it."""

    sequence: str
    tokens: dict[int, tuple[int, int]]
    """For each of its positions in that sequence, the characters of the field that the token stands for."""

    @classmethod
    def of(cls, sequence: str, offsets: Sequence[tuple[int, int]], text: str, start: int = 0) -> Span:
        """For a field's `text`, which begins at `start` in the text that `offsets` are of."""
        shifted = ((a - start, b - start) for a, b in offsets)
        return cls(
            sequence, {i: (a, b) for i, (a, b) in enumerate(shifted) if b > max(a, 0) and a < len(text)}
        )

    def position(self, character: int) -> int:
        """Of the token with that character or, if it was cut off, the last one."""
        return next(
            (i for i, (_, end) in self.tokens.items() if end > character), max(self.tokens, default=0)
        )

    def matching(self, pattern: re.Pattern[str], text: str) -> set[int]:
        found = [match.span() for match in pattern.finditer(text)]
        return {i for i, (a, b) in self.tokens.items() if any(a < end and start < b for start, end in found)}


class UnreadRows(NamedTuple):
    cut: Bool[np.ndarray, " rows"]
    unknown: Bool[np.ndarray, " rows"]
    answerless: Bool[np.ndarray, " rows"]


class Codec(ABC):
    fields: tuple[str, ...]
    """The editable texts of a row, in the order in which a search edits them."""
    inputs: tuple[str, ...]
    """Those of them that the model is given."""
    output: str
    """The field that it is to produce."""

    def __init__(self, tokenizer: Tokenizer, *settings: object) -> None:
        self.tokenizer, self._settings = tokenizer, settings

    @cached_property
    def fingerprint(self) -> str:
        tokenizer = self.tokenizer
        reading = tokenizer.backend.to_str(), tokenizer.max_length, tokenizer.truncation_side
        return fingerprint(type(self).__name__, reading, self._settings)

    @abstractmethod
    def encode(self, rows: Sequence[Row]) -> list[Example]: ...

    @abstractmethod
    def span(self, row: Row, field: str) -> Span: ...

    def given(self, row: Row) -> list[str]:
        """Any earlier turns, and the inputs."""
        return [*(turn["content"] for turn in row.get("history", ())), *(row[name] for name in self.inputs)]

    def given_text(self, row: Row) -> str:
        return "\n".join(self.given(row))

    def prose(self, row: Row) -> str:
        """The text whose fluency is judged."""
        return " ".join(row[field] for field in self.fields)

    def exported(self, row: Row) -> Row:
        """The row as a training file holds it."""
        return row

    def unread(self, rows: Sequence[Row]) -> UnreadRows:
        """Rows may lack a field that the model is to write."""
        found = UnreadRows(*np.zeros((3, len(rows)), bool))
        for field in self.fields:
            having = [index for index, row in enumerate(rows) if field in row]
            cut, unknown = self.tokenizer.unread([rows[index][field] for index in having])
            found.cut[having] |= np.array(cut, bool)
            found.unknown[having] |= np.array(unknown, bool)
        return found
