"""Matrix products with bfloat16 factors and float32 sums, in every derivative too.

Left to itself, JAX would multiply in float32 on the way back, and a `custom_vjp` has no JVP. So the
product is a bilinear primitive, whose tangents, transposes and batches are that primitive again.
"""

from string import ascii_uppercase
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Float

type Axes = tuple[str, str, str]
"""The einsum subscripts of both factors and of the result."""


def _arranged(x: Array, axes: str, wanted: str) -> Array:
    """A transpose, as an array of its own. XLA on CPU folds a plain one into the neighbouring product,
    and then multiplies in float32."""
    order = [axes.index(axis) for axis in wanted]
    if axes[-1] == wanted[-1] or jax.default_backend() != "cpu":
        return x.transpose(order)
    return jax.lax.optimization_barrier(x).transpose(order)[..., np.arange(x.shape[order[-2]]), :]


def _multiply(a: Array, b: Array, *, axes: Axes, dtype: Any) -> Array:
    left, right, result = axes
    summed_last = "".join(sorted(left, key=lambda axis: axis not in result))
    natural = "".join(dict.fromkeys(axis for axis in left + right if axis in result))
    factors = _arranged(a.astype(jnp.bfloat16), left, summed_last), b.astype(jnp.bfloat16)
    product = jnp.einsum(f"{summed_last},{right}->{natural}", *factors, preferred_element_type=jnp.float32)
    return _arranged(product.astype(dtype), natural, result)


def _shape(a: Any, b: Any, *, axes: Axes, dtype: Any) -> Any:
    sizes = dict(zip(axes[0] + axes[1], a.shape + b.shape, strict=True))
    return jax.core.ShapedArray(tuple(sizes[axis] for axis in axes[2]), dtype)


def _left_gradient(upstream: Array, a: Any, b: Array, *, axes: Axes, dtype: Any) -> Array:
    return _PRODUCT.bind(upstream, b, axes=axes[::-1], dtype=a.aval.dtype)


def _right_gradient(upstream: Array, a: Array, b: Any, *, axes: Axes, dtype: Any) -> Array:
    return _PRODUCT.bind(a, upstream, axes=(axes[0], axes[2], axes[1]), dtype=b.aval.dtype)


def _batched(
    _: Any, factors: tuple[Array, Array], places: tuple[int | None, int | None], *, axes: Axes, dtype: Any
) -> tuple[Array, int | None]:
    if all(at is None for at in places):
        return _PRODUCT.bind(*factors, axes=axes, dtype=dtype), None
    new = next(letter for letter in ascii_uppercase if letter not in "".join(axes))
    factors_first = (
        x if at is None else jnp.moveaxis(x, at, 0) for x, at in zip(factors, places, strict=True)
    )
    longer = tuple(own if at is None else new + own for own, at in zip(axes, (*places, 0), strict=True))
    return _PRODUCT.bind(*factors_first, axes=longer, dtype=dtype), 0


_PRODUCT = Primitive("mixed_product")
_PRODUCT.def_impl(_multiply)
_PRODUCT.def_abstract_eval(_shape)
mlir.register_lowering(_PRODUCT, mlir.lower_fun(_multiply, multiple_results=False))
ad.defbilinear(_PRODUCT, _left_gradient, _right_gradient)
batching.fancy_primitive_batchers[_PRODUCT] = _batched


def project(
    x: Float[Array, "*batch inputs"], kernel: Array, axes: Literal["io", "oi"] = "io"
) -> Float[Array, "*batch outputs"]:
    """`x @ kernel` in the kernel's precision. `axes` says whether its inputs or its outputs come first."""
    # With one batch axis, XLA needs no transposed copy for the kernel's gradient.
    rows = x.reshape(-1, x.shape[-1])
    if kernel.dtype == jnp.bfloat16:
        product = _PRODUCT.bind(rows, kernel, axes=("ri", axes, "ro"), dtype=np.dtype("float32"))
    else:
        product = rows @ (kernel if axes == "io" else kernel.T)
    return product.reshape(*x.shape[:-1], -1)
