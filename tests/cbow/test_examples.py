import numpy as np
import pytest
from scipy.special import expit, softmax

from poison_jax.cbow import ExampleSearch
from poison_jax.cbow.corpus import BREAK
from poison_jax.cbow.examples import find_examples
from poison_jax.cbow.training import Training, _example_lanes
from poison_jax.runtime.errors import InputError

WEIGHTS = np.array([1, 2, 2, 1]) / 6


def search(trained, window=2, **settings):
    config = trained.config.model_copy(
        update={"examples": ExampleSearch(count=40, **settings), "window": window}
    )
    return find_examples(trained.state.model, trained.corpus, trained.noise, config, np.random.default_rng(0))


def tables(trained):
    model = trained.state.model
    return [np.asarray(table[...], float) for table in (model.inputs, model.outputs, model.biases)]


@pytest.mark.parametrize("settings", [{}, {"norm": "per-dimension"}, {"equation": "1"}])
def test_every_example_keeps_the_three_rules(trained, settings):
    found, (inputs, outputs, biases) = search(trained, **settings), tables(trained)
    assert len(found.gold) == 40
    text = " ".join(map(str, ["", *trained.corpus.text, ""]))
    for old, new, gold, sampled in zip(*found[:4], strict=True):
        assert " ".join(map(str, ["", *old[:2], gold, *old[2:], ""])) in text
        assert list(old) != list(new) and len(set(new)) > 1
        moves = np.linalg.norm(inputs[new] - inputs[old], np.inf if "norm" in settings else 2, axis=1)
        assert moves.max() < found.radius
        before, after = (softmax(outputs @ (WEIGHTS @ inputs[words]) + biases) for words in (old, new))
        assert before[gold] > before[sampled] and after[gold] < after[sampled]


def test_equation_1_takes_the_word_nearest_the_two_steps(trained):
    found = search(trained, equation="1", gold_step=3, sampled_step=5, radius=100)
    inputs, outputs, biases = tables(trained)
    assert len(found.gold)
    for old, new, gold, sampled in zip(*found[:4], strict=True):
        gradients = outputs - softmax(outputs @ (WEIGHTS @ inputs[old]) + biases) @ outputs
        aims = inputs[old] + np.outer(WEIGHTS, 5 * gradients[sampled] - 3 * gradients[gold])
        assert list(new) == [np.linalg.norm(inputs - aim, axis=1).argmin() for aim in aims]


def test_equation_2_takes_the_best_cosine_within_the_radius(trained):
    found, (inputs, outputs, biases) = search(trained), tables(trained)
    offsets = biases - trained.noise.log_shares - np.log(8)
    for old, new, gold, sampled in zip(*found[:4], strict=True):
        gradient = (
            expit(outputs[[gold, sampled]] @ (WEIGHTS @ inputs[old]) + offsets[[gold, sampled]]) - [1, 0]
        ) @ outputs[[gold, sampled]]
        for word, chosen in zip(old, new, strict=True):
            moves = inputs - inputs[word]
            lengths = np.linalg.norm(moves, axis=1)
            cosines = np.where(lengths < found.radius, moves @ gradient / (lengths + 1e-12), -1)
            assert cosines[chosen] == pytest.approx(cosines.max(), abs=1e-4)


def test_the_radius_grows_no_further_than_the_yield_needs(trained):
    few, many = search(trained, least_yield=0.03), search(trained, least_yield=0.5)
    assert few.radius < many.radius and few.share < 0.3 < many.share
    assert len(search(trained, radius=1e-6).gold) == 0


def test_lines_shorter_than_a_context_are_an_error(trained):
    with pytest.raises(InputError, match="lines of 15 words"):
        search(trained, window=7)


def test_a_folded_example_predicts_its_right_word_alone(trained):
    found = search(trained)
    words, labels = _example_lanes(found, 64)
    assert labels[labels != BREAK].tolist() == found.gold.tolist()
    assert words[0, :6].tolist() == [*found.changed[0, :2], found.gold[0], *found.changed[0, 2:], BREAK]


@pytest.mark.parametrize(("fold", "times"), [("once", 1), ("afresh", 3)])
def test_folding_changes_training_from_its_first_examples_on(trained, monkeypatch, fold, times):
    def run(fold):
        settings = {"steps": 400, "examples": ExampleSearch(fold=fold, fold_after=100)}
        training = Training(trained.corpus, trained.config.model_copy(update=settings))
        return [vectors.table for vectors in training.run(stops=[99])]

    calls, found = [], search(trained)
    monkeypatch.setattr(Training, "find_examples", lambda self: calls.append(1) or found)
    plain, folded = run("never"), run(fold)
    assert len(calls) == times
    assert (plain[0] == folded[0]).all() and (plain[1] != folded[1]).any()
