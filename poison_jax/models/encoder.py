"""An encoder with a classification head, on packed batches."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Packed
from poison_jax.models.attention import States
from poison_jax.models.layers import ACTIVATIONS, Dense, Dropout, Norm, Table
from poison_jax.models.spec import Spec
from poison_jax.models.stack import Stack


class Encoder(Stack):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec, spec.depth, causal=False)
        self.tokens = Table(spec.vocabulary, spec.width)
        self.pooler = Dense(spec.width, spec.width, "pooler" in spec.biases)
        self.pooler_norm = Norm(spec) if spec.pooler_norm else None
        self.head = Dense(spec.width, spec.classes, bias=True)

    def states(self, text: Packed) -> Float[Array, "examples layers width"]:
        """Each layer's output, summed over an example's tokens."""
        outputs, _ = self.run(self.tokens, text, Dropout(None))
        return jnp.stack([text.sum_by_example(x) for x in outputs], axis=1)

    def features(
        self, text: Packed, drop: Dropout, offset: States | None = None
    ) -> Float[Array, "examples width"]:
        """The final state of each example's first token, or the mean of all, as the head reads it."""
        only = None if self.spec.mean_pooling else jnp.asarray(text.starts)
        final = self.run(self.tokens, text, drop, offset, only=only)[0][-1]
        if only is not None:
            return final[:, 0]
        return text.sum_by_example(final) / jnp.maximum(text.sum_by_example(jnp.ones_like(final[..., :1])), 1)

    def __call__(
        self, text: Packed, key: Array | None = None, offset: States | None = None
    ) -> Float[Array, "examples classes"]:
        """Class logits, with dropout if a key is given. `offset` is added to the token embeddings."""
        drop = Dropout(key)
        x = drop(self.features(text, drop, offset), self.spec.pooler_dropout)
        x = ACTIVATIONS[self.spec.pooler_activation](self.pooler(x))
        return self.head(drop(self.pooler_norm(x) if self.pooler_norm else x, self.spec.head_dropout))
