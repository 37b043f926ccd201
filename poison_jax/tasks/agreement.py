"""Whether a classifier's labels owe anything to its input."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from poison_jax.data.rows import Label

LEAST_KAPPA = 0.1
LEAST_Z = 1.645


def beats_guessing(true: Sequence[Label], predicted: Sequence[Label]) -> bool:
    """By Cohen's kappa, which unlike accuracy gives nothing for always naming the commonest class."""
    rows, ours, theirs = len(true), Counter(true), Counter(predicted)
    p, q = np.array([(ours[label], theirs[label]) for label in ours]).T / rows
    chance = p @ q
    gain = np.mean([a == b for a, b in zip(true, predicted, strict=True)]) - chance
    # Of the agreement between independent labels (Fleiss, Cohen and Everitt 1969).
    variance = max(0.0, chance + chance**2 - (p * q) @ (p + q)) / rows
    return bool(gain > max(LEAST_KAPPA * (1 - chance), LEAST_Z * variance**0.5, 1e-9))
