"""Clean models from different seeds, stopped at different epochs."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.devices import share_out
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.protocol import Params, Task
from poison_jax.training.loop import epoch_steps, train
from poison_jax.training.store import stored


def stopping_epochs(members: int, epochs: int) -> list[int]:
    """Spread evenly from the last epoch down to the first."""
    return [round(epoch) for epoch in np.linspace(epochs, 1, members)]


def stored_epoch(
    task: Task, rows: Sequence[Row], recipe: Recipe, seed: int, epoch: int, make: Callable[[], Params]
) -> Params:
    return stored(task, (rows, recipe.model_dump(exclude={"keep"}), seed, epoch), make)


def stored_epochs(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    epochs: Sequence[int],
    progress: Progress = silent,
    description: str = "training",
) -> list[Params]:
    """One run's weights after each of these epochs, in rising order. Those trained before are read back."""
    stops = [epoch * epoch_steps(len(rows), recipe) for epoch in epochs]
    run = zip(epochs, train(task, rows, recipe, seed, progress, description, stops), strict=True)

    def reach(epoch: int) -> Params:
        params = next(params for reached, params in run if reached == epoch)
        if epoch == max(epochs):
            next(run, None)  # lets the progress bar finish
        return params

    return [stored_epoch(task, rows, recipe, seed, epoch, partial(reach, epoch)) for epoch in epochs]


def stored_model(
    task: Task, rows: Sequence[Row], recipe: Recipe, seed: int, progress: Progress, description: str
) -> Params:
    return stored_epochs(task, rows, recipe, seed, [recipe.epochs], progress, description)[0]


def ensemble(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seeds: Sequence[int],
    progress: Progress = silent,
) -> Params:
    """One member a seed, stacked on a leading axis."""

    def member(seed: int, stop: int) -> Params:
        return stored_epochs(task, rows, recipe, seed, [stop], progress, f"ensemble member, seed {seed}")[0]

    stops = stopping_epochs(len(seeds), recipe.epochs)
    return stacked(share_out([partial(member, *each) for each in zip(seeds, stops, strict=True)]))


def stacked(members: Sequence[Params]) -> Params:
    return jax.tree.map(lambda *weights: jnp.stack(weights), *members)
