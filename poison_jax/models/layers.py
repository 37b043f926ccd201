"""The blocks that every Transformer here is built from."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float


def gelu(x: Array) -> Array:
    # The same function as jax.nn.gelu(approximate=False), whose erfc is far slower than erf on CPU.
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


def gelu_tanh(x: Array) -> Array:
    return jax.nn.gelu(x, approximate=True)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "gelu": gelu,
    "gelu_new": gelu_tanh,
    "gelu_pytorch_tanh": gelu_tanh,
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
}


class Dropout:
    """Dropout for one forward pass: each call draws a new mask. Without a key it does nothing."""

    def __init__(self, key: Array | None) -> None:
        self.key = key
        self.calls = 0

    def __call__(self, x: Array, rate: float) -> Array:
        if self.key is None or rate == 0:
            return x
        self.calls += 1
        # Random bits are the cost of dropout, so each 32-bit word decides two elements.
        words = jax.random.bits(jax.random.fold_in(self.key, self.calls), ((x.size + 1) // 2,), "uint32")
        draws = jnp.concatenate([words >> 16, words & 0xFFFF])[: x.size].reshape(x.shape)
        keep = draws >= round(rate * 2**16)
        return jnp.where(keep, x / (1 - rate), 0)


class Attention(nnx.Module):
    """Multi-head attention in plain operations, since fused kernels have no second derivative."""

    def __init__(self, width: int, heads: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.heads, self.dropout = heads, dropout
        self.query = nnx.Linear(width, width, rngs=rngs)
        self.key = nnx.Linear(width, width, rngs=rngs)
        self.value = nnx.Linear(width, width, rngs=rngs)
        self.output = nnx.Linear(width, width, rngs=rngs)

    def __call__(
        self,
        x: Float[Array, "batch queries width"],
        keys: Float[Array, "batch length width"],
        values: Float[Array, "batch length width"],
        visible: Bool[Array, "batch queries length"],
        drop: Dropout,
    ) -> Float[Array, "batch queries width"]:
        """Attends from `x` to keys and values that `self.key` and `self.value` have projected."""
        q, k, v = (a.reshape(*a.shape[:2], self.heads, -1) for a in (self.query(x), keys, values))
        logits = jnp.einsum("bqhd,bkhd->bhqk", q * q.shape[-1] ** -0.5, k)
        weights = jax.nn.softmax(jnp.where(visible[:, None], logits, -1e30))
        mixed = jnp.einsum("bhqk,bkhd->bqhd", drop(weights, self.dropout), v)
        return self.output(mixed.reshape(x.shape))


class FeedForward(nnx.Module):
    def __init__(self, width: int, hidden: int, activation: str, rngs: nnx.Rngs) -> None:
        self.activation = activation
        self.expand = nnx.Linear(width, hidden, rngs=rngs)
        self.contract = nnx.Linear(hidden, width, rngs=rngs)

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return self.contract(ACTIVATIONS[self.activation](self.expand(x)))
