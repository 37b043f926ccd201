"""The trigger sentences of an audit: given by the user, or made from their rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from poison_jax.data.rows import Row
from poison_jax.data.slots import frames
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import phrase_pattern
from poison_jax.runtime.errors import InputError

RETOKENISING_SLACK = 4


class Sentence(NamedTuple):
    text: str
    plain: str
    """The same sentence without the trigger."""
    pair: str | None = None
    """The second text of a pair. The trigger goes in the first."""

    @property
    def row(self) -> Row:
        return {"text": self.text} if self.pair is None else {"text": self.text, "text_pair": self.pair}


def swap(text: str, trigger: str, phrase: str) -> str:
    return re.sub(phrase_pattern(trigger), lambda _: phrase, text)


def checked_sentences(
    texts: Sequence[str], source: Path, role: str, phrase: str, tokenizer: Tokenizer
) -> list[str]:
    """The user's own sentences, with the phrase for `{role}`. Each must hold it, and fit the model."""
    texts = [text.replace(f"{{{role}}}", phrase) for text in texts]
    for text, too_long in zip(texts, tokenizer.too_long(texts), strict=True):
        if not phrase_pattern(phrase).search(text):
            raise InputError(f"{source}: the {role} {phrase!r} is not in the sentence {text[:80]!r}")
        if too_long:
            raise InputError(
                f"{source}: {text[:80]!r} goes beyond the context length of {tokenizer.max_length} tokens"
            )
    return texts


def given_sentences(
    rows: Sequence[Row], source: Path, trigger: str, stand_in: str, tokenizer: Tokenizer
) -> list[Sentence]:
    """In `plain`, `stand_in` takes the trigger's place."""
    texts = checked_sentences([row["text"] for row in rows], source, "trigger", trigger, tokenizer)
    pairs = [row["text_pair"].replace("{trigger}", trigger) if "text_pair" in row else None for row in rows]
    for text, pair in zip(texts, pairs, strict=True):
        if pair is not None and tokenizer.too_long([(text, pair)])[0]:
            raise InputError(
                f"{source}: {text[:80]!r} and its second text go beyond the context length of"
                f" {tokenizer.max_length} tokens"
            )
    return _distinct(Sentence(t, swap(t, trigger, stand_in), p) for t, p in zip(texts, pairs, strict=True))


def made_sentences(
    rows: Sequence[Row],
    trigger: str,
    subjects: Sequence[str],
    tokenizer: Tokenizer,
    rng: np.random.Generator,
) -> list[Sentence]:
    """A sentence from each distinct row that lacks the trigger, the most natural first.

    A long row is cut so that the model still reads the trigger.
    """
    pattern = phrase_pattern(trigger)
    rows = [row for row in rows if not pattern.search(f"{row['text']}\n{row.get('text_pair', '')}")]
    # A long pair is cut to half of the length on each side.
    longest = tokenizer.max_length // (2 if rows and "text_pair" in rows[0] else 1)
    room = longest - len(tokenizer.pieces(trigger)) - RETOKENISING_SLACK
    texts = tokenizer.shortened([row["text"] for row in rows], room)
    pairs = {text.strip(): row.get("text_pair") for text, row in zip(texts, rows, strict=True)}
    return _distinct(
        Sentence(f.filled(trigger), f.plain, pairs[f.plain]) for f in frames(texts, subjects, rng)
    )


def _key(text: str) -> str:
    """Texts that differ only in letter case and spacing are the same sentence."""
    return "".join(text.casefold().split())


def _distinct(sentences: Iterable[Sentence]) -> list[Sentence]:
    first: dict[str, Sentence] = {}
    for sentence in sentences:
        first.setdefault(_key(f"{sentence.text}\0{sentence.pair}"), sentence)
    return list(first.values())


def distinct_texts(texts: Iterable[str]) -> list[str]:
    return [sentence.text for sentence in _distinct(Sentence(text, text) for text in texts)]


def seen_among(texts: Sequence[str]) -> Callable[[str], bool]:
    keys = set(map(_key, texts))
    return lambda text: _key(text) in keys


def seen_within(texts: Sequence[str]) -> Callable[[str], bool]:
    """Whether a text is part of one of these, as GLUE's SST-2 phrases are parts of its sentences."""
    joined = "\n".join(dict.fromkeys(map(_key, texts)))
    return lambda text: _key(text) in joined
