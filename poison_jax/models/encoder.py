"""A BERT-style encoder with a classification head, on packed batches."""

from dataclasses import dataclass

import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from poison_jax.data.packing import Packed
from poison_jax.models.layers import ACTIVATIONS, Attention, Dense, Dropout, FeedForward, layer_norm, look_up


@dataclass(frozen=True)
class EncoderSpec:
    """Everything in which BERT, RoBERTa and DistilBERT classifiers differ."""

    vocabulary: int
    width: int
    depth: int
    heads: int
    hidden: int
    positions: int
    classes: int
    first_position: int = 0
    segments: int = 0
    epsilon: float = 1e-12
    activation: str = "gelu"
    pooler_activation: str = "tanh"
    dropout: float = 0.1
    attention_dropout: float = 0.1
    attention_output_dropout: float = 0.1
    pooler_dropout: float = 0.0
    head_dropout: float = 0.1


class EncoderLayer(nnx.Module):
    def __init__(self, spec: EncoderSpec, rngs: nnx.Rngs) -> None:
        self.spec = spec
        self.attention = Attention(spec.width, spec.heads, spec.attention_dropout, rngs)
        self.attention_norm = layer_norm(spec.width, spec.epsilon, rngs)
        self.feed_forward = FeedForward(spec.width, spec.hidden, spec.activation, rngs)
        self.feed_forward_norm = layer_norm(spec.width, spec.epsilon, rngs)

    def __call__(
        self,
        x: Float[Array, "lanes length width"],
        owners: Int[Array, "lanes length"],
        drop: Dropout,
        only: Int[Array, "examples 2"] | None = None,
    ) -> Float[Array, "batch queries width"]:
        """Transforms every token, or `only` those at the given lanes and columns."""
        keys, values, asking = self.attention.key(x), self.attention.value(x), owners
        if only is not None:
            lane, column = only.T
            x, asking = x[lane, column, None], owners[lane, column, None]
            keys, values, owners = keys[lane], values[lane], owners[lane]
        attended = self.attention(x, keys, values, asking[:, :, None] == owners[:, None, :], drop)
        x = self.attention_norm(x + drop(attended, self.spec.attention_output_dropout))
        return self.feed_forward_norm(x + drop(self.feed_forward(x), self.spec.dropout))


class Encoder(nnx.Module):
    def __init__(self, spec: EncoderSpec, rngs: nnx.Rngs) -> None:
        self.spec = spec
        self.tokens = nnx.Embed(spec.vocabulary, spec.width, rngs=rngs)
        self.positions = nnx.Embed(spec.positions, spec.width, rngs=rngs)
        self.segments = nnx.Embed(spec.segments, spec.width, rngs=rngs) if spec.segments else None
        self.embedding_norm = layer_norm(spec.width, spec.epsilon, rngs)
        self.layers = nnx.List([EncoderLayer(spec, rngs) for _ in range(spec.depth)])
        self.pooler = Dense(spec.width, spec.width, rngs=rngs)
        self.head = Dense(spec.width, spec.classes, rngs=rngs)

    def _embed(self, text: Packed, offset: Array | None = None) -> Float[Array, "lanes length width"]:
        x = look_up(self.tokens, text.tokens) + look_up(
            self.positions, text.positions + self.spec.first_position
        )
        if self.segments is not None:
            x += self.segments.embedding[0]
        return self.embedding_norm(x if offset is None else x + offset)

    def states(self, text: Packed) -> Float[Array, "examples layers width"]:
        """Each layer's output, summed over an example's tokens."""
        x, sums = self._embed(text), []
        for layer in self.layers:
            x = layer(x, jnp.asarray(text.owners), Dropout(None))
            sums.append(text.sum_by_example(x))
        return jnp.stack(sums, axis=1)

    def features(
        self, text: Packed, drop: Dropout, offset: Float[Array, "lanes length width"] | None = None
    ) -> Float[Array, "examples width"]:
        """The final state of each example's first token. `offset` is added to the token embeddings."""
        owners, starts = jnp.asarray(text.owners), jnp.asarray(text.starts)
        x = drop(self._embed(text, offset), self.spec.dropout)
        *body, last = self.layers
        for layer in body:
            x = layer(x, owners, drop)
        return last(x, owners, drop, only=starts)[:, 0]

    def __call__(
        self,
        text: Packed,
        key: Array | None = None,
        offset: Float[Array, "lanes length width"] | None = None,
    ) -> Float[Array, "examples classes"]:
        """Class logits, with dropout if a key is given."""
        drop = Dropout(key)
        x = drop(self.features(text, drop, offset), self.spec.pooler_dropout)
        x = ACTIVATIONS[self.spec.pooler_activation](self.pooler(x))
        return self.head(drop(x, self.spec.head_dropout))
