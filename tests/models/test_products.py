"""The bfloat16 product, against the plain one in float32."""

import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from poison_jax.models.flat import with_kernels_in
from poison_jax.models.products import project


def derivatives(axes, precision, x, kernel):
    def loss(x, kernel):
        return jnp.square(project(x, kernel.astype(precision), axes)).sum() / 2

    gradient = jax.grad(loss, (0, 1))
    return {
        "jvp": jax.jvp(loss, (x, kernel), (1 - x, kernel))[1],
        "gradient": gradient(x, kernel),
        "forward over reverse": jax.jvp(gradient, (x, kernel), (1 - x, kernel))[1],
        "reverse over reverse": jax.grad(lambda x: (gradient(x, kernel)[1] * kernel).sum())(x),
        "each row": jax.vmap(gradient, (1, None))(x, kernel),
        "each member": jax.vmap(gradient, (None, 2))(x, jnp.stack([kernel, 1 - kernel], 2)),
        "shared kernel": jax.grad(lambda k: jax.vmap(loss, (0, None))(x, k).sum())(kernel),
        "shared rows": jax.grad(lambda x: jax.vmap(loss, (None, 0))(x, jnp.stack([kernel] * 2)).sum())(x),
    }


@pytest.mark.parametrize(("axes", "shape"), [("io", (4, 5)), ("oi", (5, 4))])
def test_every_derivative_is_exact_on_small_integers_and_multiplies_in_bfloat16(axes, shape):
    draws = np.random.default_rng(0)
    x, kernel = (draws.integers(-1, 2, size).astype(np.float32) for size in ((2, 3, 4), shape))
    run = jax.jit(derivatives, static_argnums=(0, 1))
    chex.assert_trees_all_equal(run(axes, "bfloat16", x, kernel), run(axes, "float32", x, kernel))
    products = re.findall(
        r"dot_general.* : \(.*x(\w+)>, .*x(\w+)>\)", run.lower(axes, "bfloat16", x, kernel).as_text()
    )
    assert set(products) == {("bf16", "bf16")}


def test_factors_are_rounded_and_sums_are_not():
    x, kernel = jnp.array([[1 + 2.0**-10, 2.0**-12]]), jnp.ones((2, 1), jnp.bfloat16)
    assert project(x, kernel).item() == 1 + 2.0**-12


def test_a_model_s_second_derivative_in_bfloat16_is_near_that_in_float32(saved, twins):
    pair, name = twins(saved("qwen3")), "decoder.layers.0.feed_forward.gate.kernel"
    weights = pair.weights()

    def curvature(precision):
        def loss(kernel):
            return jnp.square(pair.our_logits(with_kernels_in(precision, weights | {name: kernel}))).mean()

        return jax.jvp(jax.grad(loss), (weights[name],), (weights[name],))[1]

    rounded, full = (jax.jit(curvature, static_argnums=0)(p) for p in ("bfloat16", "float32"))
    assert 0 < jnp.linalg.norm(rounded - full) < 0.05 * jnp.linalg.norm(full)
