"""What the machine is, and how much it can hold at once."""

import os
import platform
import timeit
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import psutil

from poison_jax.runtime import cgroups, devices

TOKEN_BYTES = 2**21
"""Room for a token's logits over GPT-2's vocabulary, their tangents, and the models beside them."""


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def _memory() -> tuple[int, int]:
    """One device's bytes, and those of them that are free."""
    stats = devices.own()[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return int(stats["bytes_limit"]), int(stats["bytes_limit"] - stats["bytes_in_use"])
    memory = psutil.virtual_memory()
    totals, frees = zip((memory.total, memory.available), *cgroups.memory_limits(), strict=True)
    return min(totals), min(frees)


def total_memory() -> int:
    return _memory()[0]


def free_memory() -> int:
    return _memory()[1]


def process_memory() -> int:
    return int(psutil.Process().memory_info().rss)


def batch_tokens() -> int:
    """Tokens in a batch that needs no backward pass. A CPU is fastest when they fit its cache."""
    if not on_accelerator():
        return 1024
    return min(16384, max(1024, 1 << (total_memory() // TOKEN_BYTES).bit_length() >> 1))


@cache
def matmul_rate() -> float:
    """Floating-point operations a second in a large float32 matrix product, at best."""
    size = 8192 if on_accelerator() else 1024
    square = jax.jit(lambda x: x @ x)
    # A GPU multiplies zeros faster than it does real numbers.
    matrix = square(
        jnp.asarray(np.random.default_rng(0).random((size, size), np.float32))
    ).block_until_ready()
    seconds = min(timeit.repeat(lambda: square(matrix).block_until_ready(), number=1, repeat=10))
    return 2 * size**3 / seconds


def describe() -> str:
    device = jax.local_devices()[0]
    if on_accelerator():
        return f"{jax.device_count()} x {device.device_kind}"
    return f"{platform.machine()} CPU, {os.cpu_count()} cores"


def step_tokens() -> int:
    """The most poison tokens, and the most adversarial tokens, in one unrolled step."""
    return 8192 if on_accelerator() else 1536
