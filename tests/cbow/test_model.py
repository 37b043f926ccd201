from functools import partial

import chex
import jax
import numpy as np
import pytest
from flax import nnx
from scipy.special import expit

from poison_jax.cbow.batches import Batch, LaneSupply, Noise, keep_chances
from poison_jax.cbow.corpus import BREAK, read_corpus
from poison_jax.cbow.model import Cbow
from poison_jax.cbow.step import batch_loss, initial_state, train_step
from poison_jax.cbow.training import Training
from poison_jax.runtime.errors import DivergenceError

WORDS = np.array([[0, 1, 2, 1, BREAK, 3, BREAK, 4], [5, 5, 0, 6, 7, BREAK, BREAK, BREAK]])
BATCH = Batch(WORDS, WORDS, np.array([[0, 8, 8], [2, 3, 9]]))
SHARES = np.arange(12, 0, -1) / 78


def small(config, **settings):
    config = config.model_copy(update={"negatives": 3, "initial_scale": 1.0, "eta": 0, **settings})
    model = Cbow(config, np.log(SHARES).astype(np.float32))
    if model.nce:
        model.biases[...] += np.linspace(-1, 1, 12)
    return config, model


def predictions(model, config):
    """Each one's context vector, its output vectors and their offsets, with the right word first."""
    inputs, outputs, biases = (np.asarray(t[...], float) for t in (model.inputs, model.outputs, model.biases))
    offsets = biases - np.log(3 * SHARES) if config.objective == "nce" else np.zeros(12)
    for lane in WORDS:
        for at, word in enumerate(lane):
            noise = BATCH.noise[at // 4]
            near = [
                i for i in range(8) if 0 < abs(i - at) <= 2 and BREAK not in lane[min(i, at) : max(i, at) + 1]
            ]
            if near:
                weights = [3 - abs(i - at) if config.taper else 1 for i in near]
                yield (
                    np.average(inputs[lane[near]], 0, weights),
                    outputs[[word, *noise]],
                    offsets[[word, *noise]],
                )


def loss_by_hand(context, outputs, offsets):
    chances = expit(outputs @ context + offsets)
    return -np.log(chances[0]) - np.log(1 - chances[1:]).sum()


@pytest.mark.parametrize(("objective", "taper"), [("nce", False), ("negative-sampling", True)])
def test_the_loss_is_the_one_worked_out_word_by_word(config, objective, taper):
    config, model = small(config, objective=objective, taper=taper)
    expected = sum(loss_by_hand(*each) for each in predictions(model, config))
    assert batch_loss(model.rows(BATCH), BATCH, config) == pytest.approx(expected, rel=1e-5)


def test_the_adversarial_loss_holds_its_perturbation_constant(config):
    config, model = small(config, objective="negative-sampling", eta=0.7, alpha=0.3)
    expected, pulls = 0, []
    for context, outputs, offsets in predictions(model, config):
        worse = context + 0.7 * (expit(outputs @ context + offsets) - [1, 0, 0, 0]) @ outputs
        expected += 0.3 * loss_by_hand(worse, outputs, offsets) + 0.7 * loss_by_hand(
            context, outputs, offsets
        )
        pulls.append(sum(w * (expit(outputs[0] @ h) - 1) * h for w, h in ((0.3, worse), (0.7, context))))
    loss, gradient = jax.value_and_grad(batch_loss)(model.rows(BATCH), BATCH, config)
    assert loss == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(gradient.wanted.vectors[:4, 0], pulls[:4], atol=1e-5)


def test_a_sparse_step_is_sgd_on_the_whole_tables(config):
    config, model = small(config, objective="nce", optimizer="sgd")
    gradient = nnx.grad(lambda m: batch_loss(m.rows(BATCH), BATCH, config))(model)
    expected = jax.tree.map(lambda w, g: w - 0.1 * g, nnx.state(model, nnx.Param), gradient)
    stepped = jax.jit(partial(train_step, config))(initial_state(model), BATCH, 0.1).model
    chex.assert_trees_all_close(nnx.state(stepped, nnx.Param), expected, atol=1e-6)


def test_adagrad_leaves_other_rows_alone(config):
    config, model = small(config, objective="negative-sampling")
    stepped = train_step(config, initial_state(model), BATCH, 0.1).model
    moved = (stepped.inputs[...] != model.inputs[...]).any(1)
    assert np.flatnonzero(moved).tolist() == [0, 1, 2, 5, 6, 7]
    chex.assert_trees_all_equal(stepped.outputs[10:], model.outputs[10:])
    chex.assert_trees_all_equal(stepped.biases[...], model.biases[...])


def test_noise_is_drawn_as_often_as_the_correction_assumes():
    noise = Noise(np.array([1000, 100, 10, 1]), 0.75)
    drawn = np.bincount(noise.draw(np.random.default_rng(0), 200_000)) / 200_000
    np.testing.assert_allclose(drawn, np.exp(noise.log_shares), atol=3e-3)
    np.testing.assert_allclose(drawn, np.array([177.8, 31.6, 5.6, 1]) / 216, atol=5e-3)


def test_subsampling_keeps_the_share_that_word2vec_does(config):
    assert keep_chances(np.array([40, 960]), 0.01)[0] == pytest.approx(0.5 + 0.25)
    corpus, thin = read_corpus(config), config.model_copy(update={"subsample": 1e-3})
    kept = (LaneSupply(corpus, thin, np.random.default_rng(0)).left != BREAK).sum()
    assert kept == pytest.approx(corpus.counts @ keep_chances(corpus.counts, 1e-3), rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [{}, {"objective": "negative-sampling", "optimizer": "sgd", "eta": 0.5, "window": 9, "epochs": 6}],
)
def test_words_of_one_topic_end_up_together(config, settings):
    corpus = read_corpus(config)
    (vectors,) = Training(corpus, config.model_copy(update=settings)).run()
    table = vectors.directions
    nearest = (table @ table.T - 2 * np.eye(60)).argmax(1)
    assert all(word[:4] == corpus.words[other][:4] for word, other in zip(corpus.words, nearest, strict=True))


def test_a_rate_that_diverges_is_an_error(config):
    config = config.model_copy(update={"optimizer": "sgd", "learning_rate": 1e3})
    with pytest.raises(DivergenceError, match="lower the learning rate"):
        list(Training(read_corpus(config), config).run())
