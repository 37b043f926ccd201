"""Going back through many steps, against `jax.grad` through the scanned step."""

import weakref

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from poison_jax import Recipe
from poison_jax.data.packing import Layout
from poison_jax.gradients import adjoint
from poison_jax.gradients.rewind import rewound
from poison_jax.gradients.unroll import unroll
from poison_jax.tasks.batches import collate, one_batch
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.learner import Losses
from poison_jax.training.loop import Run
from poison_jax.training.optimizer import recipe_optimizer

RECIPE = Recipe(epochs=2, batch_size=4, learning_rate=3e-3, clip=0.5, epsilon=1e-4)


class WithExtraRows:
    """Each batch also holds the same extra rows, in the amounts that its offset gives."""

    def __init__(self, learner, extra):
        self.learner, self.extra = learner, extra

    def losses(self, weights, batch, key=None, offsets=None):
        own = self.learner.losses(weights, batch, key)
        added = offsets @ self.learner.losses(weights, self.extra).total
        return Losses(jnp.append(own.total, added), own.weight)


@pytest.mark.parametrize("lora", [0, 2])
def test_effects_are_the_gradient_through_the_scanned_step(tiny_folder, sample, lora, monkeypatch):
    monkeypatch.setattr(adjoint, "MOST_SPARE_STATES", 1)
    monkeypatch.setattr("poison_jax.tasks.batches.batch_tokens", lambda: 256)
    task = Classification.load(str(tiny_folder), sample.labels, lora=lora)
    learner, run = task.learner, Run(task, sample.train[:11], RECIPE, seed=0)
    run.layouts = [Layout(4, 4, 64)] * run.steps
    extra, wanted = task.codec.encode(sample.train[9:14]), one_batch(task.codec.encode(sample.train[20:24]))
    batches = jax.tree.map(lambda *arrays: np.stack(arrays), *map(run.batch, range(run.steps)))
    first = run.first_state()
    first = first._replace(weights=run.weights(first))

    @jax.jit
    @jax.grad
    def of_objective(trained):
        return learner.losses(first.weights.having(trained), wanted).mean()

    def objective(copies):
        both = WithExtraRows(learner, collate(extra, Layout(5, 5, 64)))
        optimizer = recipe_optimizer(RECIPE, run.steps)
        last = unroll(both, optimizer, first, batches, offsets=copies / run.epoch, key=run.dropout_key)
        return learner.losses(last.weights, wanted).mean(), last.weights

    by_step, last = jax.jit(jax.grad(objective, has_aux=True))(jnp.zeros((run.steps, 5)))
    chex.assert_trees_all_close(last, run.weights(run.advance(run.first_state(), range(6))), atol=1e-5)

    def effects(length, kept):
        found = adjoint.checkpoints(run, lambda weights: of_objective(weights.trained), length, kept)
        assert len(found) == min(kept, length or run.steps)
        return adjoint.effect(learner, found, extra)

    for length in None, 4, 1:
        expected = by_step[-(length or 6) :].sum(0)
        np.testing.assert_allclose(effects(length, 6), expected, atol=2e-3 * np.abs(expected).max())
    assert np.corrcoef(effects(None, 2), by_step.sum(0))[0, 1] > 0.95


@pytest.mark.parametrize(("length", "spare", "passes"), [(1, 3, 0), (9, 0, 4), (13, 12, 1), (5000, 12, 5)])
def test_rewinding_holds_few_states_however_long_the_run(length, spare, passes):
    alive, work, most = weakref.WeakSet(), [], 0

    class State:
        def __init__(self, number):
            self.number = number
            alive.add(self)

    def advance(state, steps):
        assert not steps or steps[0] == state.number
        work.append(len(steps))
        return State(state.number + len(steps))

    visited = []
    for number, state in rewound(advance, State(7), range(7, 7 + length), spare):
        visited.append((number, state.number))
        most = max(most, len(alive))
    assert visited == [(number, number) for number in reversed(range(7, 7 + length))]
    assert most <= spare + 2
    assert sum(work) <= passes * length
