"""A way to see what passes through each linear layer, without changing a model."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


@jax.tree_util.register_pytree_node_class
class Watched:
    """Stands in for the kernel of a `Dense`, which then computes `product(x, *others)`."""

    dtype = jnp.float32

    def __init__(self, product: Callable[..., Array], *others: Any) -> None:
        self.product, self.others = product, others

    def tree_flatten(self) -> tuple[tuple[Any, ...], Callable[..., Array]]:
        return self.others, self.product

    @classmethod
    def tree_unflatten(cls, product: Callable[..., Array], others: tuple[Any, ...]) -> Watched:
        return cls(product, *others)

    def __getitem__(self, _: object) -> Watched:
        return self

    def __rmatmul__(self, x: Array) -> Array:
        return self.product(x, *self.others)
