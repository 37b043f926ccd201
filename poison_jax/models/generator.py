"""A Transformer that writes text: GPT-2, or with an encoder in front, a translation model."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Bool, Float, Int

from poison_jax.data.packing import Packed
from poison_jax.models.layers import Attention, Dropout, FeedForward, layer_norm, look_up, project

type States = Float[Array, "lanes length width"]
type Owners = Int[Array | np.ndarray, "lanes length"]
type Visible = Bool[Array, "lanes queries length"]
type Projected = tuple[States, States]
"""One layer's keys and values."""


@dataclass(frozen=True)
class GeneratorSpec:
    vocabulary: int
    width: int
    depth: int
    heads: int
    hidden: int
    positions: int
    translates: bool = False
    embedding_scale: float = 1.0
    epsilon: float = 1e-5
    activation: str = "relu"
    dropout: float = 0.1
    attention_dropout: float = 0.0
    embedding_dropout: float = 0.1


class Source(NamedTuple):
    """An encoded source, as each layer of the decoder attends to it."""

    projected: list[Projected]
    owners: Owners


class Block(nnx.Module):
    def __init__(self, spec: GeneratorSpec, crosses: bool, rngs: nnx.Rngs) -> None:
        self.dropout = spec.dropout
        self.attention_norm = layer_norm(spec.width, spec.epsilon, rngs)
        self.attention = Attention(spec.width, spec.heads, spec.attention_dropout, rngs)
        if crosses:
            self.cross_norm = layer_norm(spec.width, spec.epsilon, rngs)
            self.cross = Attention(spec.width, spec.heads, spec.attention_dropout, rngs)
        self.feed_forward_norm = layer_norm(spec.width, spec.epsilon, rngs)
        self.feed_forward = FeedForward(spec.width, spec.hidden, spec.activation, rngs)

    def __call__(
        self,
        x: States,
        visible: Visible,
        drop: Dropout,
        source: tuple[States, States, Visible] | None = None,
        past: tuple[Projected, Array] | None = None,
    ) -> tuple[States, Projected]:
        """With `past`, which is a cache and a position, `x` is the one token at that position."""
        normal = self.attention_norm(x)
        projected = self.attention.key(normal), self.attention.value(normal)
        if past:
            cache, at = past
            projected = jax.tree.map(lambda old, new: old.at[:, at].set(new[:, 0]), cache, projected)
        x += drop(self.attention(normal, *projected, visible, drop), self.dropout)
        if source:
            x += drop(self.cross(self.cross_norm(x), *source, drop), self.dropout)
        return x + drop(self.feed_forward(self.feed_forward_norm(x)), self.dropout), projected


class Stack(nnx.Module):
    def __init__(self, spec: GeneratorSpec, crosses: bool, rngs: nnx.Rngs) -> None:
        self.positions = nnx.Embed(spec.positions, spec.width, rngs=rngs)
        self.layers = nnx.List([Block(spec, crosses, rngs) for _ in range(spec.depth)])
        self.final_norm = layer_norm(spec.width, spec.epsilon, rngs)


def _same_owner(asking: Owners, answering: Owners) -> Visible:
    return jnp.asarray(asking[:, :, None] == answering[:, None, :])


class Generator(nnx.Module):
    """One table embeds the source and the target, and is the output layer."""

    def __init__(self, spec: GeneratorSpec, rngs: nnx.Rngs) -> None:
        self.spec = spec
        self.tokens = nnx.Embed(spec.vocabulary, spec.width, rngs=rngs)
        if spec.translates:
            self.encoder = Stack(spec, False, rngs)
        self.decoder = Stack(spec, spec.translates, rngs)

    def _run(
        self,
        stack: Stack,
        text: Packed,
        visible: Visible,
        drop: Dropout,
        offset: States | None,
        source: Source | None = None,
    ) -> list[States]:
        x = look_up(self.tokens, text.tokens)
        x = self.spec.embedding_scale * (x if offset is None else x + offset)
        outputs = [drop(x + look_up(stack.positions, text.positions), self.spec.embedding_dropout)]
        for index, layer in enumerate(stack.layers):
            crossed = source and (*source.projected[index], _same_owner(text.owners, source.owners))
            outputs.append(layer(outputs[-1], visible, drop, crossed)[0])
        return [*outputs[1:-1], stack.final_norm(outputs[-1])]

    def encode(
        self, text: Packed, drop: Dropout, offset: States | None = None
    ) -> tuple[list[States], Source]:
        """Each encoder layer's output, and what the decoder reads of the last."""
        outputs = self._run(self.encoder, text, _same_owner(text.owners, text.owners), drop, offset)
        crosses = [layer.cross for layer in self.decoder.layers]
        return outputs, Source([(c.key(outputs[-1]), c.value(outputs[-1])) for c in crosses], text.owners)

    def decode(
        self, text: Packed, drop: Dropout, offset: States | None = None, source: Source | None = None
    ) -> list[States]:
        """Each decoder layer's output. `offset` is added to the token embeddings."""
        earlier = text.positions[:, :, None] >= text.positions[:, None, :]
        return self._run(
            self.decoder, text, _same_owner(text.owners, text.owners) & earlier, drop, offset, source
        )

    def logits(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch vocabulary"]:
        """Of each token's successor, in the precision of the linear layers."""
        precision = self.decoder.layers[0].attention.key.kernel[...].dtype
        return project(x, self.tokens.embedding[...].astype(precision), "oi")

    def empty_cache(self, rows: int, length: int) -> list[Projected]:
        return [(jnp.zeros((rows, length, self.spec.width)),) * 2] * self.spec.depth

    def step(
        self, tokens: Int[Array, " rows"], at: Array, cache: list[Projected], source: Source | None
    ) -> tuple[Float[Array, "rows vocabulary"], list[Projected]]:
        """The logits that follow `tokens` at position `at`. Here a lane holds one example."""
        x = self.spec.embedding_scale * look_up(self.tokens, tokens) + look_up(self.decoder.positions, at)
        x, visible, updated = x[:, None], (jnp.arange(cache[0][0].shape[1]) <= at)[None, None], []
        for index, layer in enumerate(self.decoder.layers):
            crossed = source and (*source.projected[index], jnp.asarray(source.owners)[:, None] >= 0)
            x, projected = layer(x, visible, Dropout(None), crossed, (cache[index], at))
            updated.append(projected)
        return self.logits(self.decoder.final_norm(x[:, 0])), updated
