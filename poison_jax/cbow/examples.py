"""Draws contexts from the corpus, and grows the radius until enough of them give adversarial examples."""

import itertools
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from poison_jax.cbow.batches import Noise
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import BREAK, Corpus
from poison_jax.cbow.generators import Contexts, attempt, lengths_of
from poison_jax.cbow.model import Cbow
from poison_jax.runtime.errors import InputError

SEARCH_CONTEXTS = 512
"""Contexts on which the radius is grown."""
BATCH_WORDS = 256
"""Context words that meet all the candidates at once."""
GROWTH = 1.05
LOWEST_YIELD = 0.005
"""Below it the search gives up, and returns what it has."""


class Examples(NamedTuple):
    original: Int[np.ndarray, "examples neighbours"]
    changed: Int[np.ndarray, "examples neighbours"]
    gold: Int[np.ndarray, " examples"]
    sampled: Int[np.ndarray, " examples"]
    radius: float
    share: float
    """Of the contexts that were tried at this radius, those that gave an example."""
    seconds: float

    def table(self, words: Sequence[str]) -> list[list[str]]:
        """The paper's Figure 2, with a header."""

        def written(context: list[int]) -> str:
            spelt = [words[number] for number in context]
            return " ".join([*spelt[: len(spelt) // 2], "___", *spelt[len(spelt) // 2 :]])

        rows = zip(*(array.tolist() for array in self[:4]), strict=True)
        return [
            ["original context", "adversarial context", "correct label", "adversarial label"],
            *([written(old), written(new), words[gold], words[sampled]] for old, new, gold, sampled in rows),
        ]


def _whole_windows(text: np.ndarray, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    found = np.zeros((0, size), text.dtype)
    for _ in range(1000 * (len(text) >= size)):
        windows = text[rng.integers(len(text) - size + 1, size=(4 * count, 1)) + np.arange(size)]
        found = np.concatenate([found, windows[(windows != BREAK).all(1)]])
        if len(found) >= count:
            return found[:count]
    raise InputError(
        f"adversarial examples need lines of {size} words, and too few are that long; lower --window"
    )


def _grown(model: Cbow, trial: Sequence[Contexts], config: CbowConfig) -> float:
    """The first radius with enough yield or, if there is none, the first with the most."""
    lengths = np.asarray(lengths_of(model.inputs[...], config))
    radius, yields = float(np.median(lengths[: config.examples.candidates])) / 4, dict[float, float]()
    while radius < 2 * lengths.max() and max(yields.values(), default=0) < config.examples.least_yield:
        yields[radius] = np.mean([attempt(model, contexts, config, radius)[1] for contexts in trial]).item()
        radius *= GROWTH
    return max(yields, key=yields.__getitem__)


def find_examples(
    model: Cbow, corpus: Corpus, noise: Noise, config: CbowConfig, rng: np.random.Generator
) -> Examples:
    """`config.examples.count` examples, or fewer if they are too rare."""
    search, window, start = config.examples, config.window, time.monotonic()
    size = max(1, BATCH_WORDS // (2 * window))

    def draw() -> Contexts:
        windows = _whole_windows(corpus.text, 2 * window + 1, size, rng)
        return Contexts(np.delete(windows, window, axis=1), windows[:, window], noise.draw(rng, size))

    radius = search.radius or _grown(
        model, [draw() for _ in range(math.ceil(SEARCH_CONTEXTS / size))], config
    )
    parts, found = [], 0
    for tried in itertools.count(size, size):
        contexts = draw()
        changed, valid = jax.device_get(attempt(model, contexts, config, radius))
        parts.append([array[valid] for array in (contexts.words, changed, contexts.gold, contexts.sampled)])
        found += int(valid.sum())
        if found >= search.count or found + 10 < LOWEST_YIELD * tried:
            break
    old, new, gold, sampled = (np.concatenate(arrays)[: search.count] for arrays in zip(*parts, strict=True))
    return Examples(old, new, gold, sampled, radius, found / tried, time.monotonic() - start)
