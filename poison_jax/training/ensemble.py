"""Clean models from different seeds, stopped at different epochs."""

from collections import deque
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from poison_jax.config import Recipe
from poison_jax.data.rows import Row
from poison_jax.progress import Progress, silent
from poison_jax.tasks.protocol import Params, Task
from poison_jax.training.loop import train
from poison_jax.training.store import stored


def stopping_epochs(members: int, epochs: int) -> list[int]:
    """Spread evenly from the last epoch down to the first."""
    return [round(epoch) for epoch in np.linspace(epochs, 1, members)]


def stored_model(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress = silent,
    description: str = "training",
    stop: int | None = None,
) -> Params:
    """The weights after epoch `stop`, or the last. A model trained before is read back."""
    return stored(
        task,
        (rows, recipe.model_dump(exclude={"keep"}), seed, stop or recipe.epochs),
        lambda: deque(train(task, rows, recipe, seed, progress, description, stop), maxlen=1).pop(),
    )


def ensemble(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seeds: Sequence[int],
    progress: Progress = silent,
) -> Params:
    """One member a seed, stacked on a leading axis."""
    stops = stopping_epochs(len(seeds), recipe.epochs)
    return stacked(
        [
            stored_model(task, rows, recipe, seed, progress, f"ensemble member, seed {seed}", stop)
            for seed, stop in zip(seeds, stops, strict=True)
        ]
    )


def stacked(members: Sequence[Params]) -> Params:
    return jax.tree.map(lambda *weights: jnp.stack(weights), *members)
