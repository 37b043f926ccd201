"""A Transformer that writes text: a decoder, alone or with an encoder in front."""

import jax.numpy as jnp
from flax import nnx
from jax import Array
from jaxtyping import Float, Int

from poison_jax.data.packing import Packed
from poison_jax.models.attention import Projected, States
from poison_jax.models.layers import Dense, Dropout, Table
from poison_jax.models.products import project
from poison_jax.models.spec import Spec
from poison_jax.models.stack import Indices, Past, Source, Stack


class Generator(nnx.Module):
    """One table embeds the source and the target and, if the model is tied, is the output layer."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.tokens = Table(spec.vocabulary, spec.width)
        if spec.translates:
            self.encoder = Stack(spec, spec.encoder_depth, causal=False)
        self.decoder = Stack(spec, spec.depth, causal=True)
        self.output = None if spec.tied else Dense(spec.width, spec.vocabulary)

    def encode(
        self, text: Packed, drop: Dropout, offset: States | None = None
    ) -> tuple[list[States], Source]:
        """Each encoder layer's output, and what the decoder reads of the last."""
        outputs, _ = self.encoder.run(self.tokens, text, drop, offset)
        crosses = [layer.cross for layer in self.decoder.layers]
        projected = [(c.split(c.key(outputs[-1])), c.split(c.value(outputs[-1]))) for c in crosses]
        return outputs, Source(projected, text.owners)

    def decode(
        self, text: Packed, drop: Dropout, offset: States | None = None, source: Source | None = None
    ) -> list[States]:
        """Each decoder layer's output. `offset` is added to the token embeddings."""
        return self.decoder.run(self.tokens, text, drop, offset, source)[0]

    def logits(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch vocabulary"]:
        """Of each token's successor, in the precision of the linear layers."""
        x = x * self.spec.output_scale
        if self.output:
            return self.output(x)
        precision = self.decoder.layers[0].attention.output.kernel[...].dtype
        return project(x, self.tokens.embedding[...].astype(precision), "oi")

    def empty_cache(self, rows: int, length: int) -> list[Projected]:
        empty = jnp.zeros((rows, length, self.spec.key_heads, self.spec.head_width))
        return [(empty, empty)] * self.spec.depth

    def read(self, tokens: Indices, past: Past, source: Source | None) -> tuple[States, list[Projected]]:
        """The final states of some more tokens, and the cache with them. Here a lane holds one example."""
        text = Packed(tokens, past.columns, jnp.zeros_like(tokens), jnp.zeros((0, 2), int))
        if source:
            source = source._replace(owners=jnp.minimum(source.owners, 0))
        outputs, cache = self.decoder.run(self.tokens, text, Dropout(None), None, source, past)
        return outputs[-1], cache

    def step(
        self, tokens: Int[Array, " rows"], at: Array, cache: list[Projected], source: Source | None
    ) -> tuple[Float[Array, "rows vocabulary"], list[Projected]]:
        """The logits that follow `tokens` at position `at`, which is one for all rows or one for each."""
        final, cache = self.read(tokens[:, None], Past(cache, jnp.reshape(at, (-1, 1))), source)
        return self.logits(final[:, 0]), cache
