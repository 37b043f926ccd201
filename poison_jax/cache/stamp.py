"""What computes a result, beside its inputs."""

import platform
from functools import cache
from importlib.metadata import version

import jax

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.runtime import devices

LIBRARIES = (
    "poison-jax",
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "orbax-checkpoint",
    "numpy",
    "scipy",
    "scikit-learn",
    "tokenizers",
    "transformers",
    "sacrebleu",
)


@cache
def versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def backend() -> list[object]:
    device = devices.own()[0]
    kind = platform.machine() if device.platform == "cpu" else device.device_kind
    arithmetic = ("jax_default_matmul_precision", "jax_enable_x64", "jax_default_prng_impl")
    return [device.platform, kind, *(str(jax.config.values[name]) for name in arithmetic)]


def stamped(*inputs: object) -> str:
    """The key of a result that these libraries and this kind of device make from these inputs."""
    return fingerprint(FORMAT, versions(), backend(), inputs)
