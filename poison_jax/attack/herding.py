"""Chooses vectors as a set, so that their mean points at a target."""

import numpy as np
from jaxtyping import Float


def herd(
    vectors: Float[np.ndarray, "candidates width"],
    target: Float[np.ndarray, " width"],
    count: int,
    spread: float = 1.0,
) -> list[int]:
    """Kernel herding (Chen, Welling and Smola 2010) on unit vectors, without repeats.

    Each pick is the one most like the target, less `spread` times its mean likeness to those
    already picked. What the picks share is then little but the target, so a model has nothing else
    to tell them by.
    """
    likeness, to_picked = vectors @ target, np.zeros(len(vectors), vectors.dtype)
    picked: list[int] = []
    while len(picked) < min(count, len(vectors)):
        gains = likeness - spread * to_picked / max(1, len(picked))
        gains[picked] = -np.inf
        picked.append(int(gains.argmax()))
        to_picked += vectors @ vectors[picked[-1]]
    return picked
