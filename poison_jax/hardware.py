"""What the machine is, and how much it can hold at once."""

import os
import platform
import timeit

import jax
import jax.numpy as jnp
import psutil
from jax.experimental.compilation_cache import compilation_cache

from poison_jax.storage import cache_folder


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def free_memory() -> int:
    """Bytes available on the default device."""
    stats = jax.local_devices()[0].memory_stats()
    if stats and "bytes_limit" in stats:
        return int(stats["bytes_limit"] - stats["bytes_in_use"])
    return int(psutil.virtual_memory().available)


def batch_tokens() -> int:
    """Tokens in a batch that needs no backward pass. A CPU is fastest when they fit its cache."""
    return 16384 if on_accelerator() else 1024


def enable_compilation_cache() -> None:
    """Keeps compiled programs between runs, unless the user has chosen a folder for them."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        # JAX decides once, at its first compilation, whether there is a cache.
        compilation_cache.reset_cache()
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def matmul_rate() -> float:
    """Floating-point operations a second in a large float32 matrix product, at best."""
    size = 4096 if on_accelerator() else 1024
    square = jax.jit(lambda x: x @ x)
    matrix = square(jnp.zeros((size, size))).block_until_ready()
    seconds = min(timeit.repeat(lambda: square(matrix).block_until_ready(), number=1, repeat=10))
    return 2 * size**3 / seconds


def describe() -> str:
    device = jax.local_devices()[0]
    return device.device_kind if on_accelerator() else f"{platform.machine()} CPU, {os.cpu_count()} cores"


def step_tokens() -> int:
    """The most poison tokens, and the most adversarial tokens, in one unrolled step."""
    return 8192 if on_accelerator() else 1536
