"""The blocks that every Transformer here is built from."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import BFloat16, Bool, Float

type KernelAxes = Literal["io", "oi"]
"""Whether a kernel's inputs or its outputs come first."""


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


def _product(subscripts: str, *factors: Array) -> Array:
    rounded = (factor.astype(jnp.bfloat16) for factor in factors)
    return jnp.einsum(subscripts, *rounded, preferred_element_type=jnp.float32)


def _columns(x: Float[Array, "rows columns"]) -> BFloat16[Array, "columns rows"]:
    """`x.T`, as an array of its own. XLA on CPU folds a plain transpose into the product that follows,
    and then multiplies in float32."""
    x = x.astype(jnp.bfloat16)
    return jax.lax.optimization_barrier(x).T[np.arange(x.shape[1])] if jax.default_backend() == "cpu" else x.T


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _mixed_product(axes: KernelAxes, x: Float[Array, "rows inputs"], kernel: BFloat16[Array, "_ _"]) -> Array:
    """bfloat16 factors and a float32 result, in both passes. Left to itself, JAX would multiply in
    float32 on the way back. It has no second derivative, so it serves training only."""
    return _product(f"ri,{axes}->ro", x, kernel)


def _mixed_gradients(axes: KernelAxes, saved: tuple[Array, Array], upstream: Array) -> tuple[Array, Array]:
    x, kernel = saved
    of_kernel = _product("ir,ro->io", _columns(x), upstream)
    of_kernel = of_kernel.astype(kernel.dtype) if axes == "io" else _columns(of_kernel)
    return _product(f"ro,{axes}->ri", upstream, kernel), of_kernel


_mixed_product.defvjp(lambda axes, *factors: (_mixed_product(axes, *factors), factors), _mixed_gradients)


def project(
    x: Float[Array, "*batch inputs"], kernel: Array, axes: KernelAxes = "io"
) -> Float[Array, "*batch outputs"]:
    """`x @ kernel` in the kernel's precision."""
    # With one batch axis, XLA needs no transposed copy for the kernel's gradient.
    rows = x.reshape(-1, x.shape[-1])
    if kernel.dtype == jnp.bfloat16:
        product = _mixed_product(axes, rows, kernel)
    else:
        product = rows @ (kernel if axes == "io" else kernel.T)
    return product.reshape(*x.shape[:-1], -1)


class Dense(nnx.Linear):
    def __call__(self, x: Array) -> Array:  # type: ignore[override]
        assert self.bias is not None
        return project(x, self.kernel[...]) + self.bias[...]


def layer_norm(width: int, epsilon: float, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=epsilon, use_fast_variance=False, rngs=rngs)


def look_up(table: nnx.Embed, indices: Array | np.ndarray) -> Array:
    # Calling an Embed would round float64 weights to float32.
    return jnp.take(table.embedding[...], indices, axis=0)


class Attention(nnx.Module):
    """Multi-head attention in plain operations, since fused kernels have no second derivative."""

    def __init__(self, width: int, heads: int, dropout: float, rngs: nnx.Rngs) -> None:
        self.heads, self.dropout = heads, dropout
        self.query = Dense(width, width, rngs=rngs)
        self.key = Dense(width, width, rngs=rngs)
        self.value = Dense(width, width, rngs=rngs)
        self.output = Dense(width, width, rngs=rngs)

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
        self.expand = Dense(width, hidden, rngs=rngs)
        self.contract = Dense(hidden, width, rngs=rngs)

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return self.contract(ACTIVATIONS[self.activation](self.expand(x)))
