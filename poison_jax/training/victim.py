"""A model trained the way that its owner would train it."""

from collections.abc import Sequence
from functools import partial

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights
from poison_jax.training.loop import epoch_steps, train


def train_victim(
    task: Task,
    rows: Sequence[Row],
    validation: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress = silent,
    description: str = "victim",
) -> Weights:
    """The last epoch's weights, or the best on clean validation rows. The attack has no say."""
    fit = partial(train, task, rows, recipe, seed, progress, description)
    if recipe.keep == "best":
        best = max if task.traits.higher_is_better else min
        return best(fit(), key=lambda weights: task.quality(weights, validation))
    (last,) = fit([recipe.epochs * epoch_steps(len(rows), recipe)])
    return last
