from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from poison_jax.models.layers import Dropout

SHAPE = 512, 384
NOISE = 4.5 / np.sqrt(np.prod(SHAPE))


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_masks_have_their_rate_and_are_independent(rate):
    masks = []
    for step in range(3):
        drop = Dropout(jax.random.fold_in(jax.random.key(0), step))
        layers = [Dropout(drop.next_key()) for _ in range(2)]
        masks += [np.asarray(each(jnp.ones(SHAPE), rate)) for each in (drop, *layers) for _ in range(2)]
    for mask in masks:
        np.testing.assert_allclose(np.unique(mask), [0, 1 / (1 - rate)], rtol=1e-6)
        assert abs((mask == 0).mean() - rate) < NOISE / 2
    shifted = [np.roll(masks[0], shift) for shift in (1, 2, 64, 384)]
    for first, second in combinations([*masks, *shifted], 2):
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < NOISE
