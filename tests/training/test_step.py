"""The one step: differentiable through any optimiser and precision, and sparing of frozen weights."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import peft
import pytest
import torch

from benchmarks import torch_reference
from poison_jax import Recipe
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.gas import gas
from poison_jax.models.export import describe_model, write_weights
from poison_jax.tasks.batches import one_batch
from poison_jax.tasks.classification import Classification
from poison_jax.training.ensemble import ensemble
from poison_jax.training.loop import first_state, shuffled_batches, train
from poison_jax.training.optimizer import learning_rate, recipe_optimizer
from poison_jax.training.step import initial_state, step

RECIPE = Recipe(epochs=2, batch_size=8, learning_rate=1e-2, clip=0.5, weight_decay=0, epsilon=1e-4)


@pytest.fixture(scope="module")
def adapted(small_audit, sample):
    return Classification.load(str(small_audit.parent), sample.labels, dropout=0.0, lora=4)


def test_derivatives_pass_through_adamw_where_gradients_are_zero(small_audit, sample):
    task = Classification.load(str(small_audit.parent), sample.labels)
    learner, batch = task.learner, one_batch(task.codec.encode(sample.train[:3]))
    weights, optimizer = learner.init(jax.random.key(0)), recipe_optimizer(RECIPE, 1)

    def after(offsets, precision):
        first = initial_state(optimizer, weights)
        state, _ = step(learner, optimizer, first, [batch], offsets=offsets, precision=precision)
        return learner.losses(state.weights, batch).mean()

    zeros = learner.zero_offsets(weights, batch)
    exact = jax.jit(jax.value_and_grad(lambda offsets: after(offsets, "float32")))
    gradient = exact(zeros)[1]["text"]
    chex.assert_tree_all_finite(gradient)
    nudge = 1e-4 * gradient / jnp.linalg.norm(gradient)
    difference = (exact({"text": nudge})[0] - exact({"text": -nudge})[0]) / 2
    np.testing.assert_allclose(jnp.vdot(gradient, nudge), difference, rtol=0.05)
    rounded = jax.jit(lambda: jax.jvp(lambda x: after(x, "bfloat16"), (zeros,), ({"text": nudge},))[1])()
    np.testing.assert_allclose(rounded, difference, rtol=0.3)


def test_frozen_weights_are_held_once_and_have_no_optimiser_state(adapted, sample):
    members = ensemble(adapted, sample.train[:16], RECIPE, [0, 1])
    assert all(".lora_" in name or name.startswith("head.") for name in members.trained)
    assert {len(stack) for stack in members.trained.values()} == {2}
    first = adapted.learner.init(jax.random.key(5))
    assert all(members.frozen[name] is weight for name, weight in first.frozen.items())
    assert all(np.array_equal(members.frozen[n], w) for n, w in adapted.learner.model.pretrained.items())
    trained = sum(weight.size for weight in first.trained.values())
    assert sum(x.size for x in jax.tree.leaves(first_state(RECIPE, first.trained))) <= 3 * trained + 2


def test_lora_training_and_gradient_cosines_match_peft(adapted, sample, tmp_path):
    rows, model = sample.train[:16], adapted.learner.model
    describe_model(model, tmp_path, max_length=128, labels=sample.labels)
    write_weights(model, adapted.learner.init(jax.random.split(jax.random.key(0))[0]).whole, tmp_path)
    base = torch_reference.load(model.source, 2)
    theirs = peft.PeftModel.from_pretrained(base, tmp_path, is_trainable=True).eval()
    moved = [w for name, w in theirs.named_parameters() if w.requires_grad and "pooler" not in name]
    optimizer = torch.optim.AdamW(moved, eps=RECIPE.epsilon, weight_decay=0)

    def output(rows):
        return theirs(**torch_reference.padded(base, adapted.codec.encode(rows)))

    for number, batch in enumerate(shuffled_batches(16, RECIPE, seed=0)):
        optimizer.param_groups[0]["lr"] = float(learning_rate(RECIPE, number, 4))
        output([rows[i] for i in batch]).loss.backward()
        torch.nn.utils.clip_grad_norm_(moved, RECIPE.clip)
        optimizer.step()
        optimizer.zero_grad()
    *_, trained = train(adapted, rows, RECIPE, seed=0)
    np.testing.assert_allclose(adapted.logits(trained, rows), output(rows).logits.detach(), atol=1e-4)

    gradients = [
        torch.cat([g.ravel() for g in torch.autograd.grad(output([r]).loss, moved)]) for r in rows[:4]
    ]
    unit = torch.nn.functional.normalize(torch.stack(gradients))
    evidence = Evidence(adapted, rows[:3], RECIPE, fine_tuned=trained, failures=rows[3:4])
    np.testing.assert_allclose(gas(evidence), unit[:3] @ unit[3], atol=1e-3)
