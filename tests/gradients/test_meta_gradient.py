from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks import torch_reference
from poison_jax.data.packing import Layout
from poison_jax.gradients import averaging
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import Chunk, batch_means, largest_chunk, stack_batches
from poison_jax.gradients.meta_gradient import (
    Objective,
    adversarial_direction,
    meta_gradient,
    unrolled_loss,
)
from poison_jax.tasks.batches import Example, collate, one_batch

RATE = 0.05


@pytest.fixture(scope="module")
def examples(task, sample):
    return task.codec.encode(sample.train[:60])


@pytest.fixture(scope="module")
def step(task, examples):
    """A clean batch, and an objective with three poison rows."""
    clean, poison, adversarial = (one_batch(examples[a:b]) for a, b in ((0, 8), (8, 11), (11, 17)))
    return clean, Objective(poison, adversarial, RATE)


class TestMetaGradient(chex.TestCase):
    @pytest.fixture(autouse=True)
    def _inputs(self, task, weights, examples, step, tiny_folder):
        self.task, self.weights, self.examples, self.folder = task, weights, examples, tiny_folder
        self.clean, self.objective = step

    @chex.variants(with_jit=True)
    def test_against_float64_finite_differences(self):
        with jax.enable_x64():
            weights = jax.tree.map(lambda w: jnp.asarray(w, jnp.float64), self.weights)
            objective = self.objective
            gradient = self.variant(partial(meta_gradient, self.task.learner))(
                weights, self.clean, objective
            )["text"]
            chex.assert_type(gradient, jnp.float64)
            loss = jax.jit(
                lambda x: unrolled_loss(self.task.learner, weights, self.clean, objective, {"text": x})
            )
            for seed in range(3):
                nudge = 1e-6 * np.random.default_rng(seed).normal(size=gradient.shape)
                difference = (loss(nudge) - loss(-nudge)) / 2
                np.testing.assert_allclose((gradient * nudge).sum(), difference, rtol=1e-6)

    @chex.variants(with_jit=True, without_jit=True)
    def test_against_pytorch_create_graph(self):
        model = torch_reference.load(str(self.folder), 2)
        poison, clean, adversarial = self.examples[8:11], self.examples[:8], self.examples[11:17]
        batches = (torch_reference.padded(model, rows) for rows in (poison + clean, adversarial))
        expected = torch_reference.meta_gradient(model, *batches, RATE)
        gradient = self.variant(partial(meta_gradient, self.task.learner))(
            self.weights, self.clean, self.objective
        )["text"]
        owners = self.objective.poison.sequences["text"].owners
        for index, example in enumerate(poison):
            chex.assert_trees_all_close(
                gradient[owners == index],
                expected[index, : example.length],
                atol=1e-4 * np.abs(expected).max(),
            )
        assert not gradient[owners == -1].any()


@pytest.mark.parametrize("chunk", [Chunk(1, 1), Chunk(1, 2), Chunk(2, 4)])
def test_chunks_give_the_mean_of_a_plain_loop(task, weights, examples, step, chunk):
    members = jax.tree.map(lambda w: jnp.stack([w, 1.1 * w]), weights)
    clean = stack_batches([examples[i : i + 5] for i in range(20, 60, 5)], members=2)
    single = jax.jit(meta_gradient, static_argnums=0)

    def one(m, b):
        batch = jax.tree.map(lambda x: x[m, b], clean)
        return single(task.learner, jax.tree.map(lambda w: w[m], members), batch, step[1])["text"]

    expected = np.array([[one(m, b) for b in range(4)] for m in range(2)]).mean(1)
    found = batch_means(meta_gradient, task.learner, chunk, members, clean, step[1])["text"]
    chex.assert_trees_all_close(found, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize(("free", "chunk"), [(0, Chunk(1, 1)), (2**40, Chunk(2, 2))])
def test_an_accelerator_takes_what_its_memory_holds(task, weights, examples, step, monkeypatch, free, chunk):
    used = []
    monkeypatch.setattr(averaging, "on_accelerator", lambda: True)
    monkeypatch.setattr(averaging, "free_memory", lambda: free)
    monkeypatch.setattr(averaging, "largest_chunk", lambda *a: used.append(largest_chunk(*a)) or used[0])
    members = jax.tree.map(lambda w: jnp.stack([w, w]), weights)
    clean = stack_batches([examples[:8]] * 4, members=2)
    found = averaging.over_ensemble(adversarial_direction, task.learner, members, clean, step[1])
    assert used == [chunk]
    expected = jax.jit(adversarial_direction, static_argnums=0)(task.learner, weights, *step)
    chex.assert_trees_all_close(jax.tree.map(lambda v: v[1], found), expected, atol=1e-5)


def test_largest_chunk():
    assert [largest_chunk(4, 3, room) for room in (0, 5, 7, 99)] == [(1, 1), (4, 1), (2, 3), (4, 3)]


def test_the_jvp_score_predicts_the_exact_unrolled_loss(task, weights, examples, step):
    clean, objective = step[0], step[1]._replace(rate=1e-3)
    row, *others = examples[8:11]
    first, _, *rest = row.sequences["text"]
    candidates = [row] + [Example({"text": [first, t, *rest]}, row.label) for t in range(100, 150)]
    with jax.enable_x64():
        weights = jax.tree.map(lambda w: jnp.asarray(w, jnp.float64), weights)
        loss = jax.jit(partial(unrolled_loss, task.learner, weights, clean))
        exact = np.array([loss(objective._replace(poison=one_batch([c, *others]))) for c in candidates])
        direction = jax.jit(partial(adversarial_direction, task.learner))(weights, clean, objective)
        scores = np.asarray(alignment(task.learner, weights, direction, one_batch(candidates)))
    predicted = -(objective.rate / 11) * (scores - scores[0])
    np.testing.assert_allclose(predicted, exact - exact[0], atol=0.01 * np.ptp(exact))
    assert spearmanr(predicted, exact)[0] > 0.999
    assert predicted.argmin() == exact.argmin()


def test_batched_scores_equal_each_example_s_own_gradient(task, weights, examples):
    direction = jax.tree.map(jnp.cos, weights.trained)
    batch = collate(examples[:4], Layout(6, 3, 64))

    @jax.jit
    def alone(single):
        gradient = jax.grad(lambda w: task.learner.losses(w, single).mean())(weights).trained
        return sum(jnp.vdot(gradient[name], direction[name]) for name in direction)

    expected = [alone(one_batch([example])) for example in examples[:4]] + [0, 0]
    np.testing.assert_allclose(alignment(task.learner, weights, direction, batch), expected, rtol=1e-3)
