"""Naive Bayes over the words of a row, fitted without that row. It says what label the content speaks for."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from poison_jax.defenses.repeats import incidence

SMOOTHING = 0.5
SAMPLE = 4000
CHUNK = 2**22
"""Rows times classes."""


class Reading(NamedTuple):
    log_chance: Float[np.ndarray, " rows"]
    """Of the row's own label."""
    information: Float[np.ndarray, " rows"]
    """How far its words move the chances of all labels from their shares, in nats."""


class WordCounts:
    def __init__(self, bags: scipy.sparse.csr_array, classes: Int[np.ndarray, " rows"]) -> None:
        self.bags, self.classes, self.sizes = bags, classes, np.bincount(classes)
        members = incidence(classes, np.arange(len(classes)), (len(self.sizes), len(classes)))
        # Words by classes is too large to hold dense, so only the part above a class's floor is kept.
        self._counts = (members.astype(np.float32) @ bags.astype(np.float32)).T.tocsr()
        self._known = np.asarray(self._counts.sum(1)) > 1
        self._floor = np.log(SMOOTHING / (self._known @ self._counts + SMOOTHING * self._known.sum() + 1))
        self._above = (self._counts / SMOOTHING).log1p()
        self.sample = np.random.default_rng(0).permutation(len(classes))[:SAMPLE]
        # Words are not independent, so their evidence is scaled down until it predicts best.
        odds, own = self._odds(self.sample, bags[self.sample]), classes[self.sample, None]
        self._scale = minimize_scalar(
            lambda scale: -np.take_along_axis(self._scaled(odds, scale), own, 1).mean(), bounds=(0, 2)
        ).x

    def _odds(self, rows: np.ndarray, bags: scipy.sparse.csr_array) -> Float[np.ndarray, "rows classes"]:
        bags = bags.multiply(self._known).tocsr().astype(np.float32)
        bags.eliminate_zeros()
        odds = (bags @ self._above).toarray() + np.outer(bags.sum(1), self._floor)
        if bags.nnz:
            row, word = bags.nonzero()
            own = self._counts[word, self.classes[rows][row]] + SMOOTHING
            left_out = np.bincount(row, np.log((own - 1) / own), len(rows))
            odds[np.arange(len(rows)), self.classes[rows]] += left_out
        return odds

    def _scaled(self, odds: np.ndarray, scale: float) -> Float[np.ndarray, "rows classes"]:
        return log_softmax(scale * odds + np.log(self.sizes), axis=1)

    def chances(self, rows: np.ndarray) -> Float[np.ndarray, "rows classes"]:
        return np.exp(self._scaled(self._odds(rows, self.bags[rows]), self._scale))

    def read(self, rows: np.ndarray, without: scipy.sparse.csr_array | None = None) -> Reading:
        """Of these rows, perhaps `without` some words of each."""
        found, step = Reading(*np.zeros((2, len(rows)))), max(1, CHUNK // max(64, len(self.sizes)))
        prior = np.log(self.sizes / self.sizes.sum())
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            bags = self.bags[rows[part]] if without is None else self.bags[rows[part]] > without[part]
            every = self._scaled(self._odds(rows[part], bags), self._scale)
            found.log_chance[part] = every[np.arange(len(every)), self.classes[rows[part]]]
            found.information[part] = (np.exp(every) * (every - prior)).sum(1)
        return found
