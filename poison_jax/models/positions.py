"""Relative positions: rotary ones (Su et al. 2021), and buckets of distances (Raffel et al. 2020)."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from poison_jax.models.spec import Unsupported

type Rotation = tuple[Float[Array, "lanes length 1 pairs"], Float[Array, "lanes length 1 pairs"]]
"""Cosines and sines."""


def frequencies(rope: Mapping[str, Any], theta: float, head_width: int) -> tuple[float, ...]:
    """From a config's `rope_parameters`, or its older `rope_scaling` and `rope_theta`."""
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind not in ("default", "linear", "llama3"):
        raise Unsupported("rope_type (in rope_scaling or rope_parameters)", kind)
    if rope.get("partial_rotary_factor", 1) != 1:
        raise Unsupported("partial_rotary_factor", rope["partial_rotary_factor"])
    plain = rope.get("rope_theta", theta) ** -(np.arange(0, head_width, 2) / head_width)
    kept = float(kind == "default")
    if kind == "llama3":
        turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return tuple((plain * (kept + (1 - kept) / rope.get("factor", 1))).tolist())


def rotation(positions: Int[Array | np.ndarray, "lanes length"], speeds: tuple[float, ...]) -> Rotation:
    angles = positions[..., None, None] * jnp.array(speeds)
    return jnp.cos(angles), jnp.sin(angles)


def rotate(x: Float[Array, "lanes length heads head_width"], by: Rotation) -> Array:
    (first, second), (cosine, sine) = jnp.split(x, 2, -1), by
    return jnp.concatenate([first * cosine - second * sine, second * cosine + first * sine], -1)


def buckets(ahead: Int[np.ndarray, " n"], count: int, farthest: int, causal: bool) -> Int[np.ndarray, " n"]:
    """The bucket of a key that is so far ahead of its query: exact when near, and logarithmic when far."""
    count = count if causal else count // 2
    distance, exact = abs(ahead), count // 2
    # In float32, since a distance on the border between two buckets must fall as it did in training.
    logarithm = np.log(np.maximum(distance, 1).astype(np.float32) / exact)
    far = exact + (logarithm / np.float32(np.log(farthest / exact)) * (count - exact)).astype(int)
    return (
        np.where(distance < exact, distance, np.minimum(far, count - 1)) + (not causal) * (ahead > 0) * count
    )
