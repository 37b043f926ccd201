"""Against per-token gradients, finite differences and a dense solve."""

import jax
import numpy as np
import optax
import pytest

from poison_jax.config.sections import Recipe
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.unlearning import ordinary_gradient, shares
from poison_jax.gradients.curvature import DAMPING, divided, inverse_curvature, margin_slopes
from poison_jax.gradients.margins import margin_gradient, margins

HEAD = "head.kernel"


def test_the_head_s_factors_are_those_of_each_row_s_gradient(task, weights, sample):
    examples = task.codec.encode(sample.train[:12])
    each = [margin_gradient(task.learner, weights, [example]) for example in examples]
    # The head reads one token: its bias gets g, and its kernel x g^T.
    outputs = np.array([gradient["head.bias"] for gradient in each])
    inputs = np.array([gradient[HEAD][:, 0] / gradient["head.bias"][0] for gradient in each])
    a, g = (
        m + DAMPING * m.diagonal().mean() * np.eye(len(m)) for m in (inputs.T @ inputs, outputs.T @ outputs)
    )
    expected = 12 * np.linalg.solve(np.kron(a, g), np.ravel(each[0][HEAD]))
    found = divided(each[0], inverse_curvature(task.learner, weights, examples))
    np.testing.assert_allclose(np.ravel(found[HEAD]), expected, rtol=2e-2, atol=1e-3)
    assert "tokens.embedding" not in found


def test_slopes_are_finite_differences(task, weights, sample):
    examples = task.codec.encode(sample.train[:12])
    kernels = {name: w for name, w in weights.trained.items() if name.endswith(".kernel")}
    direction = optax.tree.random_like(jax.random.key(1), kernels)

    def moved(step):
        own = weights.trained | optax.tree.add_scale(kernels, step, direction)
        return margins(task.learner, weights.having(own), examples)

    expected = (moved(1e-3) - moved(-1e-3)) / 2e-3
    np.testing.assert_allclose(margin_slopes(task.learner, weights, direction, examples), expected, atol=0.02)


def test_a_share_has_its_stated_unit_and_sign(task, weights, sample):
    rows = sample.train[:60]
    positive = [row for row in rows if row["label"] == "positive"][:3]
    evidence = Evidence(task, rows, Recipe(), fine_tuned=weights)
    ordinary = ordinary_gradient(evidence, positive)
    assert shares(evidence, positive, ordinary)[
        [rows.index(row) for row in positive]
    ].mean() == pytest.approx(1, abs=1e-3)
    opposite = [{**row, "label": "negative"} for row in positive]
    assert shares(evidence, positive, ordinary, opposite).mean() == pytest.approx(-1, abs=1e-3)
