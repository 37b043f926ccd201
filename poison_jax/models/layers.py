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
