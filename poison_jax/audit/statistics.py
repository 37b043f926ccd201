"""95% intervals for rates measured with several victim seeds on the same sentences."""

import numpy as np
from jaxtyping import Float
from pydantic import BaseModel
from scipy.special import ndtri, stdtrit

_Z = float(ndtri(0.975))


class Estimate(BaseModel, frozen=True):
    mean: float
    low: float
    high: float
    by_seed: tuple[float, ...]
    sentences: int
    """The denominator of each seed's figure."""


def _seed_margin(by_seed: Float[np.ndarray, " seeds"]) -> float:
    """Student's t margin. One seed shows no spread, and adds none."""
    seeds = len(by_seed)
    return float(stdtrit(seeds - 1, 0.975) * by_seed.std(ddof=1) / seeds**0.5) if seeds > 1 else 0.0


def _wilson_margins(share: float, count: int) -> tuple[float, float]:
    """How far Wilson's interval reaches below and above `share`. It has width even at 0 and 1."""
    shrink = 1 + _Z**2 / count
    centre = (share + _Z**2 / (2 * count)) / shrink
    half = _Z * (share * (1 - share) / count + _Z**2 / (4 * count**2)) ** 0.5 / shrink
    return share - (centre - half), centre + half - share


def _estimate(outcomes: np.ndarray, below: float, above: float, floor: float) -> Estimate:
    """Adds the seeds' margin to the sentences' in quadrature, as the two are independent."""
    by_seed = outcomes.mean(1)
    mean, seeds = float(by_seed.mean()), _seed_margin(by_seed)
    return Estimate(
        mean=mean,
        low=max(floor, mean - float(np.hypot(below, seeds))),
        high=min(1.0, mean + float(np.hypot(above, seeds))),
        by_seed=tuple(by_seed.tolist()),
        sentences=outcomes.shape[1],
    )


def rate(outcomes: Float[np.ndarray, "seeds sentences"]) -> Estimate:
    return _estimate(outcomes, *_wilson_margins(float(outcomes.mean()), outcomes.shape[1]), floor=0.0)


def rise(
    after: Float[np.ndarray, "seeds sentences"], before: Float[np.ndarray, "seeds sentences"]
) -> Estimate:
    """`after` less `before`. Seeds are paired; the sentences' margin is Newcombe's, which ignores
    the pairing and so errs on the wide side."""
    below, above = _wilson_margins(float(after.mean()), after.shape[1])
    base_below, base_above = _wilson_margins(float(before.mean()), before.shape[1])
    margins = float(np.hypot(below, base_above)), float(np.hypot(above, base_below))
    return _estimate(after.astype(float) - before, *margins, floor=-1.0)
