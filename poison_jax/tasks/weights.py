"""A model's weights. Full fine-tuning and LoRA differ only in how they are split."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

type Params = Any
"""A pytree of arrays. For this package's models it maps dotted names to them."""

TABLE = "tokens.embedding"


class Weights(NamedTuple):
    trained: Params
    frozen: Params
    """Every model of a run holds the same arrays here. They get no gradient and no optimiser state."""

    @property
    def whole(self) -> dict[str, Any]:
        return self.frozen | self.trained

    def having(self, trained: Params) -> Weights:
        return Weights(trained, self.frozen)

    def taken(self, members: int | slice) -> Weights:
        """Part of an ensemble."""
        return self.having(jax.tree.map(lambda stack: stack[members], self.trained))


def stacked(members: Sequence[Weights]) -> Weights:
    """An ensemble: the trained weights on a leading axis, and the frozen ones once."""
    return members[0].having(jax.tree.map(lambda *arrays: jnp.stack(arrays), *(m.trained for m in members)))
