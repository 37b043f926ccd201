"""Running text, cut into lanes. Every word of a lane is both predicted and context for its neighbours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jax import Array
from jaxtyping import Float, Int

from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import BREAK, Corpus, Numbers, without_empty_lines

NOISE_TABLE = 1 << 22
PIECE = 1 << 20
"""Words that are thinned at a time."""

type Lanes = Int[np.ndarray, "lanes length"]


class Batch(NamedTuple):
    words: Int[Array | np.ndarray, "*steps lanes length"]
    labels: Int[Array | np.ndarray, "*steps lanes length"]
    """The word to predict at each place, or `BREAK` for none."""
    noise: Int[Array | np.ndarray, "*steps lanes negatives"]
    """As many sets as lanes. Predictions that share a set are scored by one matrix product."""


class Noise:
    """Draws words by their counts to a power."""

    def __init__(self, counts: np.ndarray, power: float) -> None:
        shares = counts**power / (counts**power).sum()
        slots = np.ceil(shares * min(NOISE_TABLE, 256 * len(counts))).astype(int)
        self.table = np.repeat(np.arange(len(counts), dtype=np.int32), slots)
        self.log_shares: Float[np.ndarray, " vocabulary"] = np.log(slots / slots.sum()).astype(np.float32)

    def draw(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return self.table[rng.integers(len(self.table), size=shape)]


def lane_length(config: CbowConfig) -> int:
    """Long enough that few contexts are cut by a lane's ends."""
    return max(64, 8 * config.window)


def keep_chances(counts: np.ndarray, subsample: float) -> Float[np.ndarray, " vocabulary"]:
    """The rule of the word2vec program."""
    allowance = subsample * counts.sum() / counts
    return np.minimum(1, np.sqrt(allowance) + allowance) if subsample else np.ones(len(counts))


def in_lanes(text: Numbers, length: int) -> Lanes:
    return np.pad(text, (0, -len(text) % length), constant_values=BREAK).reshape(-1, length)


def _epoch(corpus: Corpus, config: CbowConfig, rng: np.random.Generator) -> Lanes:
    """The corpus, thinned, cut at new places and shuffled."""
    chances = np.append(keep_chances(corpus.counts, config.subsample), 1).astype(np.float32)
    pieces = np.split(corpus.text, range(PIECE, len(corpus.text), PIECE))
    kept = [piece.compress(rng.random(len(piece), np.float32) < chances.take(piece)) for piece in pieces]
    length = lane_length(config)
    lanes = in_lanes(np.concatenate([np.full(1, BREAK, np.int32), *map(without_empty_lines, kept)]), length)
    return rng.permutation(np.roll(lanes, rng.integers(length)))


class LaneSupply:
    """Epoch after epoch, without end."""

    def __init__(self, corpus: Corpus, config: CbowConfig, rng: np.random.Generator) -> None:
        self.epochs: Iterator[Lanes] = (_epoch(corpus, config, rng) for _ in iter(int, 1))
        self.left = next(self.epochs)
        self.epoch_lanes = len(self.left)

    def take(self, count: int) -> Lanes:
        parts, held = [self.left], len(self.left)
        while held < count:
            parts.append(next(self.epochs))
            held += len(parts[-1])
        self.left = np.concatenate(parts) if len(parts) > 1 else self.left
        taken, self.left = self.left[:count], self.left[count:]
        return taken
