"""A way to see what passes through each linear layer, without changing a model."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array


class Watched:
    """Stands in for the kernel of a `Dense`, which then computes `product(x, *others)`."""

    dtype = jnp.float32

    def __init__(self, product: Callable[..., Array], *others: Any) -> None:
        self.product, self.others = product, others

    def __getitem__(self, _: object) -> Watched:
        return self

    def __rmatmul__(self, x: Array) -> Array:
        return self.product(x, *self.others)
