"""Which tokens are worth trying in place of an exposed one."""

import numpy as np
from jaxtyping import Bool, Float, Int

from poison_jax.tasks import states


def best_tokens(
    scores: Float[np.ndarray, "rows vocabulary"],
    allowed: Bool[np.ndarray, " vocabulary"],
    count: int,
) -> Int[np.ndarray, "rows count"]:
    """The allowed tokens with the highest scores, best first."""
    count = min(count, int(allowed.sum()))
    costs = np.where(allowed, -scores, np.inf)
    best = np.argpartition(costs, count - 1, axis=-1)[:, :count]
    return np.take_along_axis(best, np.take_along_axis(costs, best, -1).argsort(-1), -1)


def directions(
    table: Float[np.ndarray, "vocabulary width"],
) -> Float[np.ndarray, "vocabulary width"]:
    """Embeddings as layer normalisation leaves them, less what they all share. With that left in, every rare
    token of a decoder is near every other."""
    normalised = states.unit(table - table.mean(-1, keepdims=True))
    return states.unit(normalised - normalised.mean(0))


def shuffled_neighbours(
    unit: Float[np.ndarray, "vocabulary width"],
    tokens: Int[np.ndarray, " rows"],
    allowed: Bool[np.ndarray, " vocabulary"],
    count: int,
    rng: np.random.Generator,
) -> Int[np.ndarray, "rows tokens"]:
    """Each token's `count` nearest, in a new order for every row, then further ones to fall back on.

    Rows that use different neighbours have little in common but the trigger's own direction.
    """
    nearest = best_tokens(unit[tokens] @ unit.T, allowed, 10 * count)
    return np.concatenate([rng.permuted(nearest[:, :count], axis=1), nearest[:, count:]], axis=1)
