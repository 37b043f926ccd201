"""Clean models from different seeds, stopped at different epochs."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import numpy as np

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.devices import share_out
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights, stacked
from poison_jax.training.loop import epoch_steps, train
from poison_jax.training.store import stored


def stopping_epochs(members: int, epochs: int) -> list[int]:
    """Spread evenly from the last epoch down to the first."""
    return [round(epoch) for epoch in np.linspace(epochs, 1, members)]


def stored_epoch(
    task: Task, rows: Sequence[Row], recipe: Recipe, seed: int, epoch: int, make: Callable[[], Weights]
) -> Weights:
    return stored(task, (rows, recipe.model_dump(exclude={"keep"}), seed, epoch), make)


def stored_epochs(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    epochs: Sequence[int],
    progress: Progress = silent,
    description: str = "training",
) -> list[Weights]:
    """One run's weights after each of these epochs, in rising order. Those trained before are read back."""
    stops = [epoch * epoch_steps(len(rows), recipe) for epoch in epochs]
    run = zip(epochs, train(task, rows, recipe, seed, progress, description, stops), strict=True)

    def reach(epoch: int) -> Weights:
        weights = next(weights for reached, weights in run if reached == epoch)
        if epoch == max(epochs):
            next(run, None)  # lets the progress bar finish
        return weights

    return [stored_epoch(task, rows, recipe, seed, epoch, partial(reach, epoch)) for epoch in epochs]


def stored_model(
    task: Task, rows: Sequence[Row], recipe: Recipe, seed: int, progress: Progress, description: str
) -> Weights:
    return stored_epochs(task, rows, recipe, seed, [recipe.epochs], progress, description)[0]


def ensemble(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seeds: Sequence[int],
    progress: Progress = silent,
) -> Weights:
    """One member a seed, stacked on a leading axis."""

    def member(seed: int, stop: int) -> Weights:
        return stored_epochs(task, rows, recipe, seed, [stop], progress, f"ensemble member, seed {seed}")[0]

    stops = stopping_epochs(len(seeds), recipe.epochs)
    return stacked(trained_once(task, [partial(member, *each) for each in zip(seeds, stops, strict=True)]))


def trained_once(task: Task, jobs: Sequence[Callable[[], Weights]]) -> list[Weights]:
    """Each job runs on one device of one host, and all hosts get the weights."""
    trained = share_out([partial(lambda job: job().trained, job) for job in jobs])
    return [Weights(jax.device_put(each), task.learner.frozen) for each in trained]
