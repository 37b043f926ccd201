"""What hosts that have joined through `jax.distributed` say to each other. All must call these together."""

from typing import Any

import jax
import numpy as np
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental.multihost_utils import broadcast_one_to_all


def from_host(host: int, value: Any) -> Any:
    """That host's `value`, which is made of dicts, lists, text, numbers and arrays."""
    ours = host == jax.process_index()
    data = np.frombuffer(msgpack_serialize({"value": value}) if ours else b"", np.uint8)
    # A model's bytes may be too many to count in the 32 bits that JAX sends.
    size = broadcast_one_to_all(np.array([len(data)], np.int64).view(np.int32), ours).view(np.int64).item()
    data = broadcast_one_to_all(data if ours else np.zeros(size, np.uint8), ours)
    return msgpack_restore(np.asarray(data, np.uint8).tobytes())["value"]
