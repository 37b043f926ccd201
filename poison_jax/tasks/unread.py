"""Counts the text that a model never reads. A result says nothing about that text."""

import logging
from collections.abc import Sequence

from pydantic import BaseModel

from poison_jax.data.rows import Row
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.codec import Codec

log = logging.getLogger(__name__)


class Unread(BaseModel, frozen=True):
    cut: int = 0
    """Rows that go beyond the length limit."""
    unknown: int = 0
    """Rows in which the tokenizer knows no word."""
    answerless: int = 0
    """Conversations that are cut before their last answer begins."""

    def sentences(self, what: str = "rows") -> list[str]:
        counts = {
            "cut at the length limit (--max-length)": self.cut,
            "whose answer is cut off whole": self.answerless,
            "in which the tokenizer knows no word (all [UNK])": self.unknown,
        }
        return [f"{what.capitalize()} {why}: {count:,}." for why, count in counts.items() if count]


def log_unread(codec: Codec, rows: Sequence[Row], what: str = "rows") -> Unread:
    unread = Unread(**{why: int(marks.sum()) for why, marks in codec.unread(rows)._asdict().items()})
    if unread.answerless == len(rows):
        raise InputError(
            f"all {len(rows):,} {what} are cut at {codec.tokenizer.max_length} tokens before their answer"
            " begins; raise --max-length"
        )
    for sentence in unread.sentences(what):
        log.info(sentence)
    return unread
