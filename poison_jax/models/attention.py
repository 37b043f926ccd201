"""Multi-head attention in plain operations, since fused kernels have no second derivative."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float

from poison_jax.models.layers import Dense, Dropout, Norm
from poison_jax.models.positions import Rotation, rotate
from poison_jax.models.spec import Spec

type States = Float[Array, "lanes length width"]
type Heads = Float[Array, "lanes length heads head_width"]
type Projected = tuple[Heads, Heads]
"""One layer's keys and values."""


class View(NamedTuple):
    """What each query sees of the keys."""

    visible: Bool[Array, "lanes queries keys"]
    """The keys of a shared prefix come before each lane's own."""
    bias: Float[Array, "#lanes queries keys heads"] | None = None
    rotation: Rotation | None = None


class Attention(nnx.Module):
    def __init__(self, spec: Spec) -> None:
        self.spec, bias = spec, "attention" in spec.biases
        wide, narrow = spec.heads * spec.head_width, spec.key_heads * spec.head_width
        if spec.joined:
            self.joined = Dense(spec.width, 3 * wide, bias, spec.lora)
        else:
            self.query = Dense(spec.width, wide, bias, spec.lora)
            self.key = Dense(spec.width, narrow, bias)
            self.value = Dense(spec.width, narrow, bias, spec.lora)
        if spec.head_norm:
            self.query_norm, self.key_norm = Norm(spec, spec.head_width), Norm(spec, spec.head_width)
        self.output = Dense(wide, spec.width, "attention_output" in spec.biases)

    def split(self, x: Float[Array, "lanes length _"]) -> Heads:
        return x.reshape(*x.shape[:2], -1, self.spec.head_width)

    def project(self, x: States, rotation: Rotation | None) -> tuple[Heads, Projected]:
        """For self-attention: the queries, and the keys and values."""
        joined = self.spec.joined
        parts = jnp.split(self.joined(x), 3, -1) if joined else (self.query(x), self.key(x), self.value(x))
        queries, keys, values = map(self.split, parts)
        if self.spec.head_norm:
            queries, keys = self.query_norm(queries), self.key_norm(keys)
        if rotation:
            queries, keys = rotate(queries, rotation), rotate(keys, rotation)
        return queries, (keys, values)

    def __call__(self, queries: Heads, projected: Projected, view: View, drop: Dropout) -> States:
        """The mixed values, for `output` to project."""
        (lanes, length, heads, size), (keys, values) = queries.shape, projected
        shared = keys.shape[2]
        if self.spec.scaled:
            queries *= size**-0.5
        # Heads that share keys count as further queries of one head, so that no key is copied.
        queries = jnp.moveaxis(queries.reshape(lanes, length, shared, -1, size), 3, 1)
        logits = jnp.einsum("bqhd,bkhd->bhqk", queries.reshape(lanes, -1, shared, size), keys)
        logits = logits.reshape(lanes, heads, length, -1)
        if view.bias is not None:
            logits += jnp.moveaxis(view.bias, 3, 1)
        weights = jax.nn.softmax(jnp.where(view.visible[:, None], logits, -1e30))
        weights = drop(weights, self.spec.attention_dropout).reshape(lanes, shared, -1, keys.shape[1])
        mixed = jnp.einsum("bhqk,bkhd->bqhd", weights, values).reshape(queries.shape)
        return jnp.moveaxis(mixed, 1, 3).reshape(lanes, length, -1)
