"""J, which is NCE or negative sampling according to the model's offsets, and its adversarial form."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

from poison_jax.cbow.model import Outputs

type Contexts = Float[Array, "length lanes width"]


def contrastive_loss(
    contexts: Contexts, wanted: Outputs, noise: Outputs, counted: Bool[Array, "length lanes"]
) -> Float[Array, ""]:
    """The summed loss of telling each wanted word from noise words.

    A set of noise words serves a few places of every lane. If a lane shared one, a noise word
    that suits its topic would be pushed away from that topic by the whole lane at once.
    """
    right = (contexts * wanted.vectors).sum(-1) + wanted.offsets
    dealt = contexts.reshape(len(noise.vectors), -1, contexts.shape[-1])
    wrong = jnp.einsum("spw,snw->spn", dealt, noise.vectors) + noise.offsets[:, None]
    return ((jax.nn.softplus(-right) + jax.nn.softplus(wrong).sum(-1).reshape(right.shape)) * counted).sum()


def adversarial_loss(
    loss: Callable[[Contexts], Array], contexts: Contexts, eta: float, alpha: float
) -> Float[Array, ""]:
    """alpha * J(input + eta * grad J) + (1 - alpha) * J. The perturbation is held constant, as in
    Goodfellow et al. (2015)."""
    if not eta * alpha:
        return loss(contexts)
    perturbation = jax.lax.stop_gradient(eta * jax.grad(loss)(contexts))
    return alpha * loss(contexts + perturbation) + (1 - alpha) * loss(contexts)
