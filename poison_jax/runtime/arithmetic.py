"""Makes accelerators compute as a CPU does: in a fixed order, and in the precision that was asked for."""

import os

import jax

FLAG = "--xla_gpu_deterministic_ops"


def pin_arithmetic() -> None:
    """Changes settings of the whole process, so a run calls it and an import does not. The user's own stand.

    XLA reads its flags once, before its first computation. Without this one, a seed gives a GPU many models.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    if FLAG not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} {FLAG}=true"
    # A TPU would round the factors of float32 products to bfloat16. A GPU keeps its TensorFloat-32.
    if jax.default_backend() == "tpu" and jax.config.values["jax_default_matmul_precision"] is None:
        jax.config.update("jax_default_matmul_precision", "highest")
