"""Poison is often an existing row with a few words changed and another label."""

import re
from itertools import pairwise

import numpy as np
import scipy.sparse
from jaxtyping import Int

from poison_jax.data.words import WORD, folded
from poison_jax.defenses.evidence import Evidence, Scores

MOST_ROWS_A_FEATURE = 30
"""Commoner words and word pairs are passed over, which keeps the work linear."""
SMOOTHING = 10
"""Keeps a row of one rare word from being a perfect twin."""
CHUNK = 8192
_PIECE = re.compile(rf"{WORD.pattern}|[^\w\s]")


def _features(evidence: Evidence) -> scipy.sparse.csr_array:
    numbers: dict[object, int] = {}
    columns, starts = [], [0]
    for row in evidence.rows:
        pieces = _PIECE.findall(folded(" ".join(row[field] for field in evidence.task.codec.fields)))
        columns += [numbers.setdefault(f, len(numbers)) for f in dict.fromkeys([*pieces, *pairwise(pieces)])]
        starts.append(len(columns))
    shape = len(evidence.rows), max(1, len(numbers))
    return scipy.sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape)


def closest_twins(evidence: Evidence) -> tuple[Scores, Int[np.ndarray, " rows"]]:
    """For each row, the largest share that it holds of another row's rare words and word pairs, and that row.

    Where rows have labels, the other row's must differ.
    """
    features = _features(evidence)
    rows, uses = features.shape[0], features.sum(0)
    rare = features[:, np.flatnonzero((uses > 0) & (uses <= MOST_ROWS_A_FEATURE))]
    weighted = rare.multiply(np.log(rows / rare.sum(0))).tocsr()
    parts = weighted.multiply(1 / (weighted.sum(1)[:, None] + SMOOTHING)).T.tocsr()
    kinds = evidence.classes if evidence.classes.any() else np.arange(rows)
    shares, twins = [], []
    for start in range(0, rows, CHUNK):
        held = (rare[start : start + CHUNK] @ parts).tocoo()
        held.data *= kinds[held.row + start] != kinds[held.col]
        shares.append(held.max(axis=1).toarray().ravel())
        twins.append(held.argmax(axis=1).ravel())
    return np.concatenate(shares), np.concatenate(twins)


def twins(evidence: Evidence) -> Scores:
    return evidence.shared(closest_twins)[0]
