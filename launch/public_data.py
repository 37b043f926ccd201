"""Where the public data sets are kept."""

import os
from pathlib import Path

from poison_jax import InputError

VARIABLE = "POISON_JAX_DATA"


def public_file(name: str) -> Path | None:
    """The file under the folder that `POISON_JAX_DATA` names, if it is there."""
    folder = os.environ.get(VARIABLE)
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def required_file(name: str) -> Path:
    path = public_file(name)
    if path is None:
        raise InputError(f"{VARIABLE} names no folder with {name} (see launch/README.md)")
    return path
