"""Nearest neighbours in time that grows almost linearly with the rows."""

import numpy as np
from jaxtyping import Float, Int

BLOCK = 8192
CHUNK = 512


def nearest(vectors: Float[np.ndarray, "rows width"], count: int) -> Int[np.ndarray, "rows count"]:
    """For each unit vector, the others with the highest cosine. Where there are too few, they repeat.

    It is exact up to `BLOCK` vectors. More are halved along their main axis, and each half is searched alone.
    """
    found = np.zeros((len(vectors), count), int)
    if len(vectors) > BLOCK:
        axis = np.linalg.eigh(np.cov(vectors[:: len(vectors) // BLOCK], rowvar=False))[1][:, -1]
        for half in np.array_split(np.argsort(vectors @ axis.astype(vectors.dtype)), 2):
            found[half] = half[nearest(vectors[half], count)]
        return found
    kept = max(1, min(count, len(vectors) - 1))
    for start in range(0, len(vectors), CHUNK):
        cosines = vectors[start : start + CHUNK] @ vectors.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        found[start : start + CHUNK] = np.argpartition(cosines, -kept)[:, -kept:][:, np.arange(count) % kept]
    return found
