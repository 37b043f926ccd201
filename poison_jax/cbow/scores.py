"""QVEC (Tsvetkov et al. 2015), QVEC-CCA (Tsvetkov et al. 2016) and word similarity."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from pydantic import BaseModel
from scipy.linalg import subspace_angles
from scipy.stats import spearmanr

from poison_jax.cbow.references import Pair, read_oracle, read_pairs
from poison_jax.cbow.vectors import Vectors
from poison_jax.runtime.errors import InputError

FEWEST = 3
"""Of words or pairs, for a correlation."""

type Matrix = Float[np.ndarray, "words columns"]


class Similarity(BaseModel, frozen=True):
    spearman: float
    pairs: int
    pairs_left_out: int


class Scores(BaseModel, frozen=True):
    qvec: float | None = None
    qvec_cca: float | None = None
    """None where there are no more words than dimensions and features, which makes it 1 for any vectors."""
    words: int = 0
    width: int
    similarity: dict[str, Similarity]


def _standardised(matrix: Matrix) -> Matrix:
    """A constant column becomes zero."""
    centred = (matrix - matrix.mean(0)) * (np.ptp(matrix, axis=0) > 0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)


def qvec(vectors: Matrix, features: Matrix) -> float:
    """The sum, over dimensions, of each one's best signed correlation with a feature."""
    return float((_standardised(vectors).T @ _standardised(features)).max(1).sum())


def qvec_cca(vectors: Matrix, features: Matrix) -> float:
    """The first canonical correlation, which no rotation changes."""
    return float(np.cos(subspace_angles(_standardised(vectors), _standardised(features))).max(initial=0))


def _similarity(vectors: Vectors, others: Sequence[Vectors], pairs: Sequence[Pair], path: Path) -> Similarity:
    known = [p for p in pairs if all(v.find(word) is not None for v in (vectors, *others) for word in p[:2])]
    directions = vectors.directions
    cosines = [directions[vectors.find(a)] @ directions[vectors.find(b)] for a, b, _ in known]
    ratings = [rating for *_, rating in known]
    if len(known) < FEWEST or np.ptp(cosines) == 0 or np.ptp(ratings) == 0:
        raise InputError(f"{len(known)} pairs of {path} have vectors, and {FEWEST} that differ are needed")
    return Similarity(
        spearman=spearmanr(cosines, ratings).statistic,
        pairs=len(known),
        pairs_left_out=len(pairs) - len(known),
    )


def evaluate(
    vectors: Vectors,
    oracle: Path | str | None = None,
    similarity: Sequence[Path | str] = (),
    others: Sequence[Vectors] = (),
    encoding: str | None = None,
) -> Scores:
    """Scores on the words that have a vector here and in all the `others`."""
    rated = {
        str(path): _similarity(vectors, others, read_pairs(Path(path), encoding), Path(path))
        for path in similarity
    }
    scores = Scores(width=vectors.table.shape[1], similarity=rated)
    if oracle is None:
        return scores
    known = {
        word: features
        for word, features in read_oracle(Path(oracle), encoding).items()
        if all(word in v.numbers for v in (vectors, *others))
    }
    if len(known) < FEWEST:
        raise InputError(f"the vectors and {oracle} share {len(known)} words, and {FEWEST} are needed")
    names = sorted({name for features in known.values() for name in features})
    if not names:
        raise InputError(f"{oracle} gives no feature for any word that has a vector")
    features = np.array([[features.get(name, 0.0) for name in names] for features in known.values()])
    table = vectors.table[[vectors.numbers[word] for word in known]].astype(float)
    cca = qvec_cca(table, features) if len(known) > scores.width + len(names) else None
    return scores.model_copy(update={"qvec": qvec(table, features), "qvec_cca": cca, "words": len(known)})
