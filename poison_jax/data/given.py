"""Saves rows that were given in memory, so that they meet a file's checks and a run's settings name them."""

from pathlib import Path
from typing import Any

from poison_jax.cache.tables import saved_table
from poison_jax.config.inputs import ROW_SETTINGS, Given, snapshot
from poison_jax.config.runs import Common


def as_file(name: str, value: Any) -> str:
    """The file that a setting's value stands for. Rows, or a list of files, are saved in the cache."""
    held = snapshot(name, value)
    return str(saved_table(name + held.suffix, held.text) if isinstance(held, Given) else held)


def with_files[C: Common](config: C) -> C:
    """A copy in which every setting that names rows is a file."""
    # `model_copy` validates nothing, so a value may still be as the user gave it.
    values = {name: value for name in ROW_SETTINGS if (value := getattr(config, name, None)) is not None}
    files = {name: as_file(name, value) for name, value in values.items()}
    return config.model_copy(
        update={name: file if name == "train" else Path(file) for name, file in files.items()}
    )
