"""Counts the text that a model never reads. A result says nothing about that text."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from poison_jax.data.rows import Row
from poison_jax.tasks.protocol import Task

log = logging.getLogger(__name__)


class Unread(BaseModel, frozen=True):
    cut: int = 0
    """Rows that go beyond the length limit."""
    unknown: int = 0
    """Rows in which the tokenizer knows no word."""

    def sentences(self, what: str = "rows") -> list[str]:
        counts = {
            "cut at the length limit (--max-length)": self.cut,
            "in which the tokenizer knows no word (all [UNK])": self.unknown,
        }
        return [f"{what.capitalize()} {why}: {count:,}." for why, count in counts.items() if count]


def log_unread(task: Task, rows: Sequence[Row], what: str = "rows") -> Unread:
    cut, unknown = np.zeros((2, len(rows)), bool)
    for field, tokenizer in task.fields.items():
        having = [index for index, row in enumerate(rows) if field in row]
        too_long, no_word = tokenizer.unread([rows[index][field] for index in having])
        cut[having] |= np.array(too_long, bool)
        unknown[having] |= np.array(no_word, bool)
    for index, row in enumerate(rows):
        if row.get("context"):
            tokenizer = task.fields["text"]
            # One token opens the context, and two bound the text.
            tokens = len(tokenizer.pieces(row["context"])) + len(tokenizer.pieces(row["text"])) + 3
            cut[index] |= tokens > tokenizer.max_length
    unread = Unread(cut=int(cut.sum()), unknown=int(unknown.sum()))
    for sentence in unread.sentences(what):
        log.info(sentence)
    return unread
