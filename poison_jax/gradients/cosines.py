"""The cosine of each example's loss gradient with one direction, without forming that gradient.

For a linear layer with inputs x and output gradients g, the kernel's gradient is x^T g. Its squared
norm is the sum of (x x^T) * (g g^T), which for a sentence is far smaller than the kernel.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout
from poison_jax.gradients.watched import Watched
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.tasks.batches import Batch, Example, collate
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import TABLE, Params, Weights

BATCHES_A_COMPILATION = 8
"""Roughly how many batches take as long as compiling for one more length."""

type Terms = Float[Array, "2"]
"""A gradient's squared norm, and its product with the direction."""


def _terms(likeness: Array, along: Array, upstream: Array) -> Terms:
    return jnp.stack([jnp.vdot(likeness, upstream @ upstream.T), jnp.vdot(along, upstream)])


@jax.custom_vjp
def _watched_product(x: Array, kernel: Array, direction: Array, probe: Terms) -> Array:
    """`x @ kernel`. What comes back as the gradient of `probe` is the `Terms` of the kernel's."""
    return x @ kernel


def _backward(saved: tuple[Array, ...], upstream: Array) -> tuple[Array, None, None, Terms]:
    x, kernel, direction, _ = saved
    return upstream @ kernel.T, None, None, _terms(x @ x.T, x @ direction, upstream)


_watched_product.defvjp(lambda *inputs: (_watched_product(*inputs), inputs), _backward)


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, None, 0))
def _cosine(learner: Learner, weights: Weights, direction: Params, batch: Batch) -> Array:
    """For a batch of one example. The token table is differentiated where it is looked up."""
    trained = weights.trained
    probes = {name: jnp.zeros(2) for name in trained if name.endswith(".kernel")}
    small = {name: weight for name, weight in trained.items() if name not in probes and name != TABLE}

    def loss(probes: dict[str, Terms], small: dict[str, Array], offsets: dict[str, Array]) -> Array:
        watched = {
            name: Watched(_watched_product, trained[name], direction[name], probe)
            for name, probe in probes.items()
        }
        return learner.losses(weights.having(trained | small | watched), batch, offsets=offsets).mean()

    probes, small, offsets = jax.grad(loss, (0, 1, 2))(probes, small, learner.zero_offsets(weights, batch))
    terms = [
        *probes.values(),
        *(jnp.stack([jnp.vdot(g, g), jnp.vdot(g, direction[name])]) for name, g in small.items()),
    ]
    for name, (upstream,) in offsets.items() if TABLE in trained else ():
        (tokens,) = batch.sequences[name].tokens
        terms.append(_terms(tokens[:, None] == tokens, direction[TABLE][tokens], upstream))
    square, product = jnp.stack(terms).sum(0)
    return product * jax.lax.rsqrt(jnp.maximum(square, 1e-30))


def _lane(example: Example) -> int:
    """A multiple of 8, and of more for a long example, since each length is compiled."""
    step = 1 << max(3, example.length.bit_length() - 2)
    return -(-example.length // step) * step


def by_lane(examples: Sequence[Example]) -> dict[int, list[int]]:
    """The examples' indices by lane length. A length gives way to the next if that pads few batches."""
    lanes: dict[int, list[int]] = {}
    for index in sorted(range(len(examples)), key=lambda index: examples[index].length):
        lanes.setdefault(_lane(examples[index]), []).append(index)
    for length, longer in pairwise(list(lanes)):
        if len(lanes[length]) * (longer - length) < BATCHES_A_COMPILATION * batch_tokens():
            lanes[longer] += lanes.pop(length)
    return lanes


def gradient_cosines(
    learner: Learner, weights: Weights, direction: Params, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    """Each example's loss gradient at unit length, times `direction`."""
    cosines = np.zeros(len(examples))
    for length, indices in by_lane(examples).items():
        size = max(1, batch_tokens() // length)
        # The last batch is filled up with repeats, so that a length compiles once.
        for chunk in np.resize(indices, (-(-len(indices) // size), size)):
            alone = [collate([examples[index]], Layout(1, 1, length)) for index in chunk]
            batch = jax.tree.map(lambda *arrays: np.stack(arrays), *alone)
            cosines[chunk] = _cosine(learner, weights, direction, batch)
    return cosines
