"""The parts that every Transformer here is built from. They hold only shapes until weights are bound."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from poison_jax.models.products import project
from poison_jax.models.spec import Spec

LORA_ALPHA = 8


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
    "silu": jax.nn.silu,
    "tanh": jnp.tanh,
}


def _mixed(words: Array) -> Array:
    """MurmurHash3's last step, after which each bit depends on every bit of the word."""
    words = (words ^ words >> 16) * np.uint32(0x85EBCA6B)
    words = (words ^ words >> 13) * np.uint32(0xC2B2AE35)
    return words ^ words >> 16


class Dropout:
    """Dropout for one forward pass: each call draws a new mask. Without a key it does nothing.

    A mask is a hash of each element's place, which XLA computes where it is used. JAX's own generator is a
    loop that is compiled for each mask, and whose bits are written to memory.
    """

    def __init__(self, key: Array | None) -> None:
        """`key` is one of JAX's, or what `next_key` gave."""
        if key is not None and jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
            key = jax.random.key_data(key)[:2]
        self.words, self.calls = key, 0

    def next_key(self) -> Array | None:
        self.calls += 1
        return None if self.words is None else _mixed(self.words + np.uint32(self.calls))

    def __call__(self, x: Array, rate: float) -> Array:
        if rate == 0 or (key := self.next_key()) is None:
            return x
        places = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape)
        draws = _mixed((places + key[0]) * np.uint32(0x9E3779B1) ^ key[1])
        return jnp.where(draws >= np.uint32(min(rate * 2**32, 2**32 - 1)), x * (1 / (1 - rate)), 0)


def _weight(*shape: int) -> nnx.Param[Array]:
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.float32))  # type: ignore[arg-type]


class Dense(nnx.Module):
    """A linear layer, with a low-rank adapter (Hu et al. 2021) if it is given a rank."""

    def __init__(self, inputs: int, outputs: int, bias: bool = False, rank: int = 0) -> None:
        self.kernel, self.rank = _weight(inputs, outputs), rank
        self.bias = _weight(outputs) if bias else None
        if rank:
            self.lora_a, self.lora_b = Dense(inputs, rank), Dense(rank, outputs)

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        y = project(x, self.kernel[...])
        if self.rank:
            y += self.lora_b(self.lora_a(x) * (LORA_ALPHA / self.rank))
        return y if self.bias is None else y + self.bias[...]


class Norm(nnx.Module):
    def __init__(self, spec: Spec, width: int | None = None) -> None:
        self.centres, self.epsilon = not spec.rms_norm, spec.epsilon
        self.scale = _weight(width or spec.width)
        self.bias = _weight(width or spec.width) if "norm" in spec.biases else None

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        if self.centres:
            x -= x.mean(-1, keepdims=True)
        x *= jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + self.epsilon) * self.scale[...]
        return x if self.bias is None else x + self.bias[...]


class Table(nnx.Module):
    def __init__(self, rows: int, width: int) -> None:
        self.embedding = _weight(rows, width)

    def __call__(self, indices: Array | np.ndarray) -> Array:
        return jnp.take(self.embedding[...], indices, axis=0)


class FeedForward(nnx.Module):
    def __init__(self, spec: Spec) -> None:
        self.spec, bias = spec, "feed_forward" in spec.biases
        self.expand = Dense(spec.width, spec.hidden * (2 if spec.gated and spec.joined else 1), bias)
        if spec.gated and not spec.joined:
            self.gate = Dense(spec.width, spec.hidden, bias)
        self.contract = Dense(spec.hidden, spec.width, bias)

    def __call__(self, x: Float[Array, "*batch width"], drop: Dropout) -> Float[Array, "*batch width"]:
        activation, hidden = ACTIVATIONS[self.spec.activation], self.expand(x)
        if self.spec.gated:
            gate, hidden = jnp.split(hidden, 2, -1) if self.spec.joined else (self.gate(x), hidden)
            hidden *= activation(gate)
        else:
            hidden = activation(hidden)
        return self.contract(drop(hidden, self.spec.hidden_dropout))
