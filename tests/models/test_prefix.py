"""A training run reads its rows' common prefix once a batch, and takes logits only where a loss counts."""

from dataclasses import replace

import chex
import jax
import numpy as np
import pytest

from poison_jax.models.model import Model
from poison_jax.tasks.batches import Example, collate, one_batch
from poison_jax.tasks.generator import NextTokenLearner, common_prefix
from poison_jax.tasks.weights import Weights

PREFIX = [5, 9, 3, 3, 17, 8, 21]


def conversation(question, answer, rng):
    tokens = PREFIX + rng.integers(3, 40, question + answer).tolist()
    return Example({"text": tokens}, [0] * (len(PREFIX) + question) + [1] * answer)


DRAWS = np.random.default_rng(0)
EXAMPLES = [conversation(*sizes, DRAWS) for sizes in ((1, 4), (20, 21), (9, 30), (2, 0), (3, 11), (4, 2))]


@pytest.mark.parametrize("lora", [0, 4])
@pytest.mark.parametrize("case", ["llama", "gpt2"])
def test_losses_and_gradients_are_those_of_whole_rows(twins, saved, case, lora):
    loaded = twins(saved(case)).ours
    # Only a second layer reads what the prefix's tokens make of each other.
    model = Model(replace(loaded.spec.with_dropout(0), depth=2, lora=lora), config=loaded.config)
    learner, rng = NextTokenLearner(model), np.random.default_rng(1)
    every = {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in model.shapes.items()}
    trained = {name: every.pop(name) for name in model.shapes if model.is_trained(name)}
    layout, _ = learner.layouts([EXAMPLES[:5], EXAMPLES])
    assert (layout.prefix, layout.examples, layout.lanes) == (len(PREFIX), 6, 2)
    assert layout.scored < layout.lanes * layout.length

    def loss(trained, batch):
        losses = learner.losses(Weights(trained, every), batch)
        return losses.mean(), jax.tree.map(lambda each: each[:5], losses)

    found, expected = (
        jax.jit(jax.grad(loss, has_aux=True))(trained, batch)
        for batch in (collate(EXAMPLES[:5], layout), one_batch(EXAMPLES[:5]))
    )
    chex.assert_trees_all_close(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("change", [{"attention_dropout": 0.1}, {"windows": (4,)}, {"encoder_depth": 1}])
def test_nothing_is_shared_where_rows_would_read_it_differently(twins, saved, change):
    learner = NextTokenLearner(Model(replace(twins(saved("llama")).ours.spec, **change)))
    assert learner.layouts([EXAMPLES])[0].prefix == 0


def test_the_prefix_ends_before_a_difference_or_a_loss():
    def prefix(*rows):
        return common_prefix([Example({"text": tokens}, counted) for tokens, counted in rows])

    late = [0, 0, 0, 0, 1]
    assert prefix(([1, 2, 3, 4, 5], late), ([1, 2, 9, 4, 5], late), ([1, 2, 3, 7, 5], late)) == 2
    assert prefix(([1, 2, 3, 4, 5], late)) == 3
    assert prefix(([1, 2, 3, 4, 5], late), ([1, 2, 3, 4, 5], [0, 0, 1, 1, 1])) == 1
    assert prefix(([1, 2, 3, 4, 5], late), ([1, 2], [0, 0])) == 1
    assert prefix(([1, 2, 3], [0, 1, 1]), ([1, 2, 3], [0, 1, 1])) == 0
