"""What hosts that have joined through `jax.distributed` say to each other. All must call these together."""

from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather


def _over_gloo() -> bool:
    """Between CPU hosts jaxlib 0.12.1's all-reduce can hang for ever, while its all-gather does not."""
    return jax.process_count() > 1 and jax.default_backend() == "cpu"


def mean_over[T](axis: str, tree: T) -> T:
    """`jax.lax.pmean`."""
    if _over_gloo():
        return jax.tree.map(lambda each: each.mean(0), jax.lax.all_gather(tree, axis))
    return jax.lax.pmean(tree, axis)


def _broadcast(array: np.ndarray, host: int) -> np.ndarray:
    if _over_gloo():
        return process_allgather(array)[host]
    return broadcast_one_to_all(array, host == jax.process_index())


def from_host(host: int, value: Any) -> Any:
    """That host's `value`, which is made of dicts, lists, text, numbers and arrays."""
    ours = host == jax.process_index()
    data = np.frombuffer(msgpack_serialize({"value": value}) if ours else b"", np.uint8)
    # A model's bytes may be too many to count in the 32 bits that JAX sends.
    size = _broadcast(np.array([len(data)], np.int64).view(np.int32), host).view(np.int64).item()
    data = _broadcast(data if ours else np.zeros(size, np.uint8), host)
    return msgpack_restore(np.asarray(data, np.uint8).tobytes())["value"]
