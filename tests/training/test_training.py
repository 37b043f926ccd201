import chex
import jax
import numpy as np
import pytest
import torch

from benchmarks import torch_reference
from poison_jax import DivergenceError, Recipe
from poison_jax.runtime.progress import silent
from poison_jax.tasks.classification import Classification
from poison_jax.training.ensemble import ensemble, stopping_epochs
from poison_jax.training.loop import shuffled_batches, train
from poison_jax.training.optimizer import learning_rate
from poison_jax.training.victim import train_victim

RECIPE = Recipe(epochs=2, batch_size=8, learning_rate=1e-3, warmup=0.25, weight_decay=0.5, clip=0.5)


def test_schedule():
    rates = [float(learning_rate(RECIPE, step, 8)) for step in range(8)]
    assert rates == pytest.approx(1e-3 * np.array([3, 6, 6, 5, 4, 3, 2, 1]) / 6)


def test_each_epoch_shows_each_row_once():
    batches = shuffled_batches(30, RECIPE, seed=0)
    assert [len(batch) for batch in batches] == [8, 8, 8, 6] * 2
    assert sorted(np.concatenate(batches[:4])) == sorted(np.concatenate(batches[4:])) == list(range(30))
    assert batches[0].tolist() != batches[4].tolist()


@pytest.mark.parametrize("own", [{}, {"clip": 0.0, "epsilon": 1e-2, "beta2": 0.98}])
def test_training_matches_pytorch_adamw(tiny_folder, sample, own):
    recipe = RECIPE.model_copy(update=own)
    task = Classification.load(str(tiny_folder), sample.labels, dropout=0.0)
    rows, model = sample.train[:30], torch_reference.load(str(tiny_folder), 2)
    groups = [{"params": [w], "weight_decay": 0.5 * (w.ndim > 1)} for w in model.parameters()]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, recipe.beta2), eps=recipe.epsilon)
    for step, batch in enumerate(shuffled_batches(30, RECIPE, seed=3)):
        for group in optimizer.param_groups:
            group["lr"] = float(learning_rate(RECIPE, step, 8))
        model(**torch_reference.padded(model, task.codec.encode([rows[i] for i in batch]))).loss.backward()
        if recipe.clip:
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        optimizer.step()
        optimizer.zero_grad()
    *_, trained = train(task, rows, recipe, seed=3)
    expected = model(**torch_reference.padded(model, task.codec.encode(rows))).logits.detach()
    np.testing.assert_allclose(task.logits(trained, rows), expected, atol=1e-4)
    assert np.abs(task.logits(task.learner.init(jax.random.key(0)), rows) - expected.numpy()).max() > 0.05


def test_the_seed_decides_the_run(task, sample):
    first, again, other = (list(train(task, sample.train[:30], RECIPE, s))[-1] for s in (0, 0, 1))
    chex.assert_trees_all_equal(first, again)
    assert not np.allclose(first.trained["head.kernel"], other.trained["head.kernel"])


def test_bfloat16_products_follow_float32_closely_but_not_exactly(task, weights, sample):
    rows = sample.train[:30]
    exact, mixed = (
        task.logits(list(train(task, rows, RECIPE.model_copy(update={"precision": p}), 0))[-1], rows)
        for p in ("float32", "bfloat16")
    )
    assert 0 < np.abs(mixed - exact).max() < 0.05 * np.abs(exact - task.logits(weights, rows)).max()


def test_a_nan_loss_stops_the_run(task, sample):
    with pytest.raises(DivergenceError, match=r"loss became nan at step \d+"):
        list(train(task, sample.train[:30], RECIPE.model_copy(update={"learning_rate": 1e30}), 0))


def test_keeping_the_best_epoch(task, sample):
    recipe = Recipe(epochs=8, batch_size=8, learning_rate=3e-3, keep="best")
    rows = sample.train[:30]
    contrary = [{**row, "label": sample.labels[row["label"] == "negative"]} for row in rows]
    scores = [task.quality(weights, contrary) for weights in train(task, rows, recipe, 0)]
    assert task.quality(train_victim(task, rows, contrary, recipe, 0), contrary) == max(scores) > scores[-1]


def test_members_stop_at_different_epochs():
    assert [stopping_epochs(1, 3), stopping_epochs(2, 3), stopping_epochs(4, 10)] == [
        [3],
        [3, 1],
        [10, 7, 4, 1],
    ]


def test_an_ensemble_is_reused_only_for_the_same_data_model_and_settings(task, tiny_folder, sample):
    def build(task=task, rows=sample.train[:30], recipe=RECIPE):
        trained = []

        def progress(items, description):
            trained.append(description)
            return silent(items, description)

        return ensemble(task, rows, recipe, [0, 1], progress), len(trained)

    (first, trained), (again, retrained) = build(), build()
    assert (trained, retrained) == (2, 0)
    chex.assert_trees_all_equal(first, again)
    after_one_epoch = next(train(task, sample.train[:30], RECIPE, 1))
    chex.assert_trees_all_equal(jax.tree.map(lambda w: w[1], again), after_one_epoch)
    assert build(rows=sample.train[1:31])[1] == 2
    assert build(recipe=RECIPE.model_copy(update={"clip": 2.0}))[1] == 2
    assert build(task=Classification.load(str(tiny_folder), sample.labels, dropout=0.2))[1] == 2
