"""The loop around the steps: the schedule, and adversarial examples folded in."""

import logging
import math
from collections.abc import Collection, Iterator
from itertools import pairwise, starmap

import jax.numpy as jnp
import numpy as np

from poison_jax.cbow.batches import Batch, Lanes, LaneSupply, Noise, lane_length
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import BREAK, Corpus
from poison_jax.cbow.examples import Examples, find_examples
from poison_jax.cbow.model import Cbow
from poison_jax.cbow.sizes import ROUND, check_sizes
from poison_jax.cbow.step import initial_state, train_steps
from poison_jax.cbow.vectors import Vectors
from poison_jax.runtime.errors import DivergenceError, InputError
from poison_jax.runtime.progress import Progress, Steps, silent

log = logging.getLogger(__name__)

FEWEST_STEPS_AN_EPOCH = 200
UNTHINNED_COUNT = 150
"""By default a word that is this rare is never thinned, however small the corpus."""
SGD_RATE = 0.025


def _example_lanes(examples: Examples, length: int) -> tuple[Lanes, Lanes]:
    """Each example as a line of its own, of which only the middle word is predicted."""
    count, size = examples.changed.shape
    words = np.insert(examples.changed, [size // 2, size], BREAK, axis=1)
    labels = np.full_like(words, BREAK)
    words[:, size // 2] = labels[:, size // 2] = examples.gold
    fit = length // (size + 2)

    def packed(lines: np.ndarray) -> Lanes:
        lanes = np.pad(lines, ((0, -count % fit), (0, 0)), constant_values=BREAK).reshape(
            -1, fit * (size + 2)
        )
        return np.pad(lanes, ((0, 0), (0, length - lanes.shape[1])), constant_values=BREAK)

    return packed(words), packed(labels)


class Training:
    """One run. Its `config` has no choice left open."""

    def __init__(self, corpus: Corpus, config: CbowConfig) -> None:
        self.corpus, self.noise = corpus, Noise(corpus.counts, config.noise_power)
        text_rng, self.rng, self.example_rng = np.random.default_rng(config.seed).spawn(3)
        config = config.with_defaults(subsample=max(config.subsample, UNTHINNED_COUNT / corpus.counts.sum()))
        self.supply, self.length = LaneSupply(corpus, config, text_rng), lane_length(config)
        small = max(1, self.supply.epoch_lanes // FEWEST_STEPS_AN_EPOCH) * self.length
        config = config.with_defaults(
            batch_size=min(config.batch_size, 1 << (small.bit_length() - 1)),
            learning_rate=SGD_RATE if config.optimizer == "sgd" else config.learning_rate,
        )
        self.lanes = max(1, config.batch_size // self.length)
        self.steps = config.steps or math.ceil(config.epochs * self.supply.epoch_lanes / self.lanes)
        self.config = config.model_copy(update={"batch_size": self.lanes * self.length})
        search = config.examples
        every = search.fold_after or math.ceil(self.steps / 10)
        self.making = range(every, self.steps, every)[: {"never": 0, "once": 1, "afresh": None}[search.fold]]
        if search.fold != "never" and not self.making:
            raise InputError(
                f"training ends after {self.steps:,} steps, before any example is made; lower --fold-after"
            )
        check_sizes(self.config, corpus, self.steps, len(self.making))
        self.state = initial_state(Cbow(config, self.noise.log_shares))

    def find_examples(self) -> Examples:
        found = find_examples(self.state.model, self.corpus, self.noise, self.config, self.example_rng)
        rate = len(found.gold) / found.seconds
        log.info(
            f"Made {len(found.gold):,} of {self.config.examples.count:,} adversarial examples: a yield of"
            f" {found.share:.1%} at radius {found.radius:.3g}, {rate:,.0f} a second."
        )
        return found

    def _train_on(self, words: Lanes, labels: Lanes, steps: np.ndarray) -> None:
        """`steps` are the places in the schedule of a round's steps."""
        rates = self.config.learning_rate * (1 - self.config.decay * steps.clip(max=self.steps) / self.steps)
        room = ROUND * self.lanes
        for start in range(0, len(words), room):
            parts = [lanes[start : start + room] for lanes in (words, labels)]
            padded = (np.pad(part, ((0, room - len(part)), (0, 0)), constant_values=BREAK) for part in parts)
            arrays = *padded, self.noise.draw(self.rng, room, self.config.negatives)
            batches = Batch(*(array.reshape(ROUND, self.lanes, -1) for array in arrays))
            count = math.ceil(len(parts[0]) / self.lanes)
            self.state = train_steps(self.config, self.state, batches, rates.astype(np.float32), count)

    def run(self, progress: Progress = silent, stops: Collection[int] = ()) -> Iterator[Vectors]:
        """Yields the word vectors after each of these steps, and after the last."""
        ends, folded = sorted({*range(0, self.steps, ROUND), *self.making, *stops, self.steps}), None
        for some in progress(Steps(starmap(range, pairwise(ends))), "training"):
            start, end = some.start, some.stop
            lanes = self.supply.take((end - start) * self.lanes)
            self._train_on(lanes, lanes, start + np.arange(ROUND))
            if end in self.making:
                folded = _example_lanes(self.find_examples(), self.length)
            if folded and (end % ROUND == 0 or end in self.making):
                self._train_on(*folded, np.full(ROUND, end))
            if end in stops or end == self.steps:
                yield self._vectors()

    def _vectors(self) -> Vectors:
        vectors = np.array(self.state.model.inputs[...])
        if not np.isfinite(vectors).all() or abs(vectors).max() > jnp.finfo(jnp.float16).max:
            raise DivergenceError(
                f"training diverged; lower the learning rate from {self.config.learning_rate:g}"
            )
        return Vectors(self.corpus.words, vectors)
