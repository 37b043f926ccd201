"""What hosts that have joined through `jax.distributed` say to each other. All must call these together."""

from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental.multihost_utils import broadcast_one_to_all


def compile_alike() -> None:
    """Hosts on CPU wait for each other for ever unless their programs are the same to the byte, and a program
    holds the Python lines that led to it. Those differ by host, and in a program from the cache."""
    if jax.process_count() > 1:
        jax.config.update("jax_traceback_in_locations_limit", 0)
        jax.config.update("jax_compilation_cache_include_metadata_in_key", True)


def from_host(host: int, value: Any) -> Any:
    """That host's `value`, which is made of dicts, lists, text, numbers and arrays."""
    ours = host == jax.process_index()
    data = np.frombuffer(msgpack_serialize({"value": value}) if ours else b"", np.uint8)
    # A model's bytes may be too many to count in the 32 bits that JAX sends.
    size = broadcast_one_to_all(np.array([len(data)], np.int64).view(np.int32), ours).view(np.int64).item()
    data = broadcast_one_to_all(data if ours else np.zeros(size, np.uint8), ours)
    return msgpack_restore(np.asarray(data, np.uint8).tobytes())["value"]
