import numpy as np
import pytest
from scipy.stats import binomtest

from poison_jax.audit.statistics import rate, rise


def outcomes(*counts):
    return np.array([np.arange(100) < count for count in counts])


@pytest.mark.parametrize("count", [0, 37, 100])
def test_one_seed_gives_wilson_s_interval(count):
    found = rate(outcomes(count))
    assert (found.low, found.high) == pytest.approx(
        binomtest(count, 100).proportion_ci(method="wilson"), abs=1e-9
    )


def test_spread_between_seeds_widens_the_interval():
    found = rate(outcomes(40, 50, 60))
    assert (found.mean, found.by_seed, found.sentences) == (0.5, (0.4, 0.5, 0.6), 100)
    assert found.high - 0.5 == pytest.approx(np.hypot(4.303 * 0.1 / 3**0.5, 0.0962), abs=1e-3)


def test_a_rise_is_clear_only_if_every_source_of_noise_allows():
    assert rise(outcomes(70, 75, 80), outcomes(10, 12, 14)).low > 0
    assert rise(outcomes(15, 15, 15), outcomes(10, 10, 10)).low < 0
    assert rise(outcomes(10, 10, 100), outcomes(10, 10, 10)).low < 0


def test_intervals_cover_the_true_rate():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        found = rate(rng.normal(size=(1, 100)) + 0.4 * rng.normal(size=(3, 1)) > 0)
        covered += found.low <= 0.5 <= found.high
    assert covered >= 0.93 * 400
