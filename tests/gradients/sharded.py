"""Run by test_sharding.py, since the number of devices is fixed when JAX starts."""

import sys
import time
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

from poison_jax.data.dataset import load_dataset
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, meta_gradient
from poison_jax.runtime import devices
from poison_jax.tasks.batches import map_examples, one_batch
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.weights import stacked

data = load_dataset("poison_jax/samples/reviews.tsv")
# The first import of transformers, from four threads at once.
assert devices.share_out([lambda: Tokenizer.load(Path(sys.argv[1]), 9).max_length] * 4) == [9] * 4
task = Classification.load(sys.argv[1], data.labels)
examples = task.codec.encode([*data.train[:400], {**data.train[0], "text": "so " * 90}])
weights = task.learner.init(jax.random.key(0))
members = stacked([weights, jax.tree.map(lambda w: 1.1 * w, weights)])
clean = stack_batches([examples[i : i + 5] for i in range(0, 20, 5)], 2)
objective = Objective(one_batch(examples[20:23]), one_batch(examples[23:30]), 0.05)


def results():
    gradients = over_ensemble(meta_gradient, task.learner, members, clean, objective)["text"]
    return gradients, map_examples(alignment, task.learner, examples, weights, weights.trained)


assert [tuple(devices.mesh_for(a=a, b=b).shape.values()) for a, b in ((2, 2), (3, 8), (6, 1))] == [
    (2, 2, 1),
    (1, 4, 1),
    (2, 1, 2),
]
assert devices.share_out([lambda: jax.numpy.ones(1).device.id] * 5) == [0, 1, 2, 3, 0]
started = []
with pytest.raises(ZeroDivisionError):
    devices.share_out([lambda: 1 / 0, *[lambda: started.append(time.sleep(0.2))] * 399])
assert len(started) < 100
spread = results()
with devices.using(jax.devices()[:1]):
    for found, expected in zip(spread, results(), strict=True):
        chex.assert_trees_all_close(found, expected, atol=1e-5 * np.abs(expected).max())
