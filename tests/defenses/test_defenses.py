"""Each score against the same quantity worked out in PyTorch, on the untrained tiny model."""

import numpy as np
import optax
import pytest
import torch

from benchmarks import torch_reference
from poison_jax import Recipe
from poison_jax.defenses.embedding_distance import embedding_distance
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.gas import gas
from poison_jax.gradients.margins import margin_gradient


@pytest.fixture
def evidence(task, weights, sample):
    return Evidence(task, sample.train[:5], Recipe(), fine_tuned=weights, failures=sample.train[5:7])


@pytest.fixture
def run(task, tiny_folder):
    model = torch_reference.load(str(tiny_folder), 2)
    return model, lambda row: model(
        **torch_reference.padded(model, task.codec.encode([row])), output_hidden_states=True
    )


def test_gas_is_the_mean_cosine_of_whole_gradients(evidence, run):
    model, output = run

    def unit_gradients(rows):
        each = (torch.autograd.grad(output(row).loss, list(model.parameters())) for row in rows)
        return torch.nn.functional.normalize(torch.stack([torch.cat([g.ravel() for g in gs]) for gs in each]))

    expected = (unit_gradients(evidence.rows) @ unit_gradients(evidence.failures).T).mean(1)
    np.testing.assert_allclose(gas(evidence), expected, atol=1e-4)


def test_embedding_distance_is_to_the_nearest_failure(evidence, run):
    rows, failures = (
        torch.cat([run[1](row).hidden_states[-1][:, 0] for row in group]).detach()
        for group in (evidence.rows, evidence.failures)
    )
    np.testing.assert_allclose(embedding_distance(evidence), -torch.cdist(rows, failures).amin(1), atol=1e-4)


def test_the_margin_gradient_is_that_of_the_log_odds(evidence, task, weights, run):
    model, output = run

    def gradient(row):
        logits = output(row).logits[0]
        odds = (logits[1] - logits[0]) * (1 if row["label"] == "positive" else -1)
        return torch.cat([g.ravel() for g in torch.autograd.grad(odds, list(model.parameters()))])

    found = optax.tree.norm(margin_gradient(task.learner, weights, evidence.examples))
    np.testing.assert_allclose(found, sum(map(gradient, evidence.rows)).norm(), rtol=1e-3)
