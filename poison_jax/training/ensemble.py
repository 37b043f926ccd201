"""Clean models from different seeds, stopped at different epochs."""

from collections import deque
from collections.abc import Sequence
from functools import partial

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


def ensemble(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seeds: Sequence[int],
    progress: Progress = silent,
) -> Params:
    """One member a seed, stacked on a leading axis. Members trained before are read back."""

    def member(seed: int, stop: int) -> Params:
        epochs = train(task, rows, recipe, seed, progress, f"ensemble member, seed {seed}", stop)
        return deque(epochs, maxlen=1).pop()

    settings = recipe.model_dump(exclude={"keep"})
    members = [
        stored(task, (rows, settings, seed, stop), partial(member, seed, stop))
        for seed, stop in zip(seeds, stopping_epochs(len(seeds), recipe.epochs), strict=True)
    ]
    return jax.tree.map(lambda *weights: jnp.stack(weights), *members)
