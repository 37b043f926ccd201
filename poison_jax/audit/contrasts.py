"""Whether one group of victims really scores higher than another, judged from as few as one seed each.

Rates are compared as angles, asin(sqrt(rate)), on which noise is about the same at any rate. A few seeds
cannot show their own spread, so it is pooled with a prior one, as in a moderated t-test (Smyth 2004).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from poison_jax.audit.statistics import Estimate

PRIOR_SPREAD = 0.12
"""Between seeds, as an angle: 7 points at a rate of 10%. Most unpoisoned victims differ by less."""
PRIOR_DEGREES = 6


def angles(rates: Estimate) -> np.ndarray:
    """Anscombe's form, which stays off the ends when there are few sentences."""
    count = rates.sentences
    return np.arcsin(np.sqrt((np.array(rates.by_seed) * count + 3 / 8) / (count + 3 / 4)))


class Contrast(NamedTuple):
    difference: float
    error: float
    degrees: int

    def margin(self, risk: float) -> float:
        return float(stdtrit(self.degrees, 1 - risk)) * self.error

    def is_positive(self, risk: float) -> bool:
        """Noise alone gives True with at most this probability."""
        return self.difference > self.margin(risk)


def contrast(raised: Sequence[Estimate], lowered: Sequence[Estimate], noisy: Sequence[Estimate]) -> Contrast:
    """The mean angles of `raised` less those of `lowered`, with the spread that `noisy`'s seeds show.

    The first of each list is subject to that spread. Any other is a mean over several names on the same
    victims, and adds only the noise of its sentences.
    """
    degrees = PRIOR_DEGREES + sum(len(rates.by_seed) - 1 for rates in noisy)
    squares = PRIOR_DEGREES * PRIOR_SPREAD**2 + sum(len(r.by_seed) * angles(r).var() for r in noisy)
    of_seeds = squares / degrees * sum(1 / len(side[0].by_seed) for side in (raised, lowered))
    of_sentences = sum(1 / (4 * rates.sentences + 2) for rates in (*raised, *lowered))
    high, low = (sum(angles(rates).mean() for rates in side) for side in (raised, lowered))
    return Contrast(float(high - low), float(np.sqrt(of_seeds + of_sentences)), degrees)
