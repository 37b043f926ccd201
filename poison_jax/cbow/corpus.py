"""A corpus as word numbers. It is read in blocks, and only its distinct words become Python strings."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from jaxtyping import Int

from poison_jax.cbow.config import FEWEST_WORDS, CbowConfig
from poison_jax.cbow.corpus_text import corpus_blocks
from poison_jax.runtime.errors import InputError

BREAK = -1
"""Stands between two lines. No context reaches across it."""
_LINE_END = "\0"
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:'[\p{L}\p{M}]+)*|\0")

type Numbers = Int[np.ndarray, " words"]


class Corpus(NamedTuple):
    words: list[str]
    """The vocabulary, commonest first."""
    counts: Int[np.ndarray, " vocabulary"]
    text: Numbers


def _spaced_blocks(config: CbowConfig) -> Iterator[str]:
    """Blocks that end between two words, with a mark for each line end."""
    rest = ""
    for block in corpus_blocks(config):
        whole, _, rest = (rest + block.replace("\n", f" {_LINE_END} ")).rpartition(" ")
        yield whole
    yield rest


def _words_of(token: str, verbatim: bool) -> list[str]:
    if verbatim:
        return [token]
    token = unicodedata.normalize("NFC", token.lower())
    return [token] if token.isalnum() else _WORD.findall(token.replace("’", "'"))


def _numbered(block: str, numbers: dict[str, int], verbatim: bool) -> Numbers:
    """New words are added to `numbers`."""
    if not block.strip():
        return np.zeros(0, np.int32)
    tokens = pc.utf8_split_whitespace(pa.array([block.strip()])).flatten().dictionary_encode()
    each = [
        [numbers.setdefault(word, len(numbers)) for word in _words_of(token, verbatim)]
        for token in tokens.dictionary.to_pylist()
    ]
    return pa.array(each, pa.list_(pa.int32())).take(tokens.indices).flatten().to_numpy()


def without_empty_lines(text: Numbers) -> Numbers:
    """A run of breaks becomes one."""
    breaks = text == BREAK
    return text[~(breaks & np.append(True, breaks[:-1]))] if breaks.any() else text


def read_corpus(config: CbowConfig) -> Corpus:
    """Words that are too rare are taken out, and their neighbours close up."""
    numbers = {_LINE_END: 0}
    blocks = [_numbered(block, numbers, config.verbatim) for block in _spaced_blocks(config)]
    counts = np.zeros(len(numbers), np.int64)
    for block in blocks:
        counts += np.bincount(block, minlength=len(numbers))
    counts[0] = 0
    if not counts.any():
        raise InputError(f"{config.corpus} has no words")
    kept = np.argsort(-counts, kind="stable")[: int((counts >= config.min_count).sum())][: config.vocabulary]
    if len(kept) < FEWEST_WORDS:
        raise InputError(
            f"the vocabulary is too small to sample noise from: {len(kept)} words of {config.corpus} are"
            f" kept, and {FEWEST_WORDS} are needed; give more text, or lower --min-count"
        )
    renumbered = np.full(len(numbers), BREAK - 1, np.int32)
    renumbered[0], renumbered[kept] = BREAK, np.arange(len(kept))
    for index, block in enumerate(blocks):
        blocks[index] = (new := renumbered[block])[new >= BREAK]
    text, spelt = without_empty_lines(np.concatenate(blocks)), list(numbers)
    if not ((text[1:] != BREAK) & (text[:-1] != BREAK)).any():
        raise InputError(
            f"no line of {config.corpus} has two words of the vocabulary, so no word has a context"
        )
    return Corpus([spelt[number] for number in kept.tolist()], counts[kept], text)
