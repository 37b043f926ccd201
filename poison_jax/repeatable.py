"""Makes a GPU add in a fixed order, without which one seed gives different models."""

import os

FLAG = "--xla_gpu_deterministic_ops"


def add_in_fixed_order() -> None:
    """XLA reads its flags once, before its first computation. A choice that the user has made stands."""
    flags = os.environ.get("XLA_FLAGS", "")
    if FLAG not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {FLAG}=true"
