"""The training loop that serves every task."""

import math
from collections.abc import Collection, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from poison_jax.config.sections import Recipe
from poison_jax.data.packing import few_layouts
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.protocol import Params, Task
from poison_jax.training.step import initial_state, train_step


def shuffled_batches(rows: int, recipe: Recipe, seed: int) -> list[np.ndarray]:
    """The row indices of every step. Batches are uniformly random, not grouped by length."""
    rng = np.random.default_rng(seed)
    cuts = range(recipe.batch_size, rows, recipe.batch_size)
    return [batch for _ in range(recipe.epochs) for batch in np.split(rng.permutation(rows), cuts)]


def epoch_steps(rows: int, recipe: Recipe) -> int:
    return math.ceil(rows / recipe.batch_size)


def _keys(seed: int) -> jax.Array:
    """For the new weights, and for dropout."""
    return jax.random.split(jax.random.key(seed))


def untrained(task: Task, seed: int) -> Params:
    return task.init(_keys(seed)[0])


def train(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress = silent,
    description: str = "training",
    stops: Collection[int] | None = None,
) -> Iterator[Params]:
    """Trains all weights from `task.init`, and yields a copy of them after each epoch.

    With `stops` it yields after those steps and ends at the last, leaving the schedule as it is.
    """
    examples = task.encode(rows)
    batches = [[examples[i] for i in batch] for batch in shuffled_batches(len(rows), recipe, seed)]
    layouts = few_layouts([[example.length for example in batch] for batch in batches])
    weights_key, dropout_key = _keys(seed)
    state = initial_state(recipe, task.init(weights_key))
    steps, epoch = len(batches), epoch_steps(len(rows), recipe)
    stops = stops or range(epoch, steps + 1, epoch)
    losses: list[tuple[int, jax.Array]] = []
    for step in progress(range(max(stops)), description):
        batch = task.collate(batches[step], layouts[step])
        state, loss = train_step(task, recipe, state, batch, dropout_key, steps)
        losses.append((step + 1, loss))
        pauses = step + 1 in stops
        # Reading a loss waits for its step, so the newest is left running while the next is packed.
        while len(losses) > (0 if pauses else 1):
            number, loss = losses.pop(0)
            if not math.isfinite(loss):
                raise DivergenceError(
                    f"the loss became {float(loss)} at step {number} of {steps};"
                    f" lower the learning rate from {recipe.learning_rate:g}"
                )
        if pauses:
            yield jax.tree.map(jnp.copy, state.params)
