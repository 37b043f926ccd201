"""The curvature of the rows' margins, as two factors for each linear layer (Martens and Grosse 2015).

It says which changes of the weights the rows would notice. Dividing a gradient by it gives the change that
does the gradient's work with the least harm to them.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.linalg
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import fill
from poison_jax.gradients.watched import Watched
from poison_jax.models.flat import is_kernel
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.tasks.batches import Batch, Example, collate, map_examples
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Params, Weights

DAMPING = 0.03
"""Added to a factor's eigenvalues, as a share of their mean."""
WIDEST = 8192
"""A layer with more inputs or outputs is left out, as its factor would take gigabytes."""


class Factors(NamedTuple):
    """Sums over the tokens that matter to a margin, or the damped inverses of those sums."""

    inputs: Float[Array, "inputs inputs"]
    outputs: Float[Array, "outputs outputs"]
    tokens: Float[Array, ""]


type Curvature = dict[str, Factors]


@jax.custom_vjp
def _watched_product(x: Array, kernel: Array, probe: Factors) -> Array:
    """`x @ kernel`. What comes back as the gradient of `probe` is this batch's `Factors`."""
    return x @ kernel


def _backward(saved: tuple[Array, Array], upstream: Array) -> tuple[Array, None, Factors]:
    x, kernel = saved
    used = (upstream != 0).any(-1, keepdims=True)
    return (
        upstream @ kernel.T,
        None,
        Factors(x.T @ (x * used), upstream.T @ upstream, used.sum(dtype=x.dtype)),
    )


_watched_product.defvjp(lambda x, kernel, _: (x @ kernel, (x, kernel)), _backward)


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def _added(learner: Learner, weights: Weights, sums: Curvature, batch: Batch) -> Curvature:
    def margin(probes: Curvature) -> Array:
        watched = {
            name: Watched(_watched_product, weights.trained[name], own) for name, own in probes.items()
        }
        return learner.margins(weights.having(weights.trained | watched), batch).sum()

    return optax.tree.add(sums, jax.grad(margin)(sums))


def _inverse(factor: Array) -> Array:
    damped = np.array(factor)
    damped[np.diag_indices_from(damped)] += DAMPING * damped.diagonal().mean() + 1e-12
    return jnp.asarray(scipy.linalg.inv(damped, assume_a="pos", overwrite_a=True, check_finite=False))


def factored(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    """The token table is no linear layer, and is left out: through it, any shared word would count."""
    return {name: shape for name, shape in shapes.items() if is_kernel(name) and max(shape) <= WIDEST}


def inverse_curvature(learner: Learner, weights: Weights, examples: Sequence[Example]) -> Curvature:
    shapes = factored({name: weight.shape for name, weight in weights.trained.items()})
    sums = {
        name: Factors(jnp.zeros((i, i)), jnp.zeros((o, o)), jnp.zeros(())) for name, (i, o) in shapes.items()
    }
    for indices, layout in fill([example.length for example in examples], batch_tokens()):
        sums = _added(learner, weights, sums, collate([examples[index] for index in indices], layout))
    # One at a time, so that a sum is let go once it has its inverse.
    each = ((name, sums.pop(name)) for name in shapes)
    return {name: Factors(_inverse(own.inputs), _inverse(own.outputs), own.tokens) for name, own in each}


@jax.jit
def divided(gradient: Params, inverse: Curvature) -> Params:
    return {name: own.tokens * (own.inputs @ gradient[name] @ own.outputs) for name, own in inverse.items()}


@partial(jax.jit, static_argnums=0)
def _slopes(learner: Learner, weights: Weights, direction: Params, batch: Batch) -> Float[Array, " examples"]:
    def margins(moved: Params) -> Array:
        return learner.margins(weights.having(weights.trained | moved), batch)

    return jax.jvp(margins, ({name: weights.trained[name] for name in direction},), (direction,))[1]


def margin_slopes(
    learner: Learner, weights: Weights, direction: Params, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    """How fast each example's margin rises as some of the weights go in this direction."""
    return map_examples(_slopes, learner, examples, weights, direction)
