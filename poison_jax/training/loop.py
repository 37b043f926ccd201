"""The training loop that serves every task."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.batches import Batch, collate
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Params, Weights
from poison_jax.training.optimizer import recipe_optimizer
from poison_jax.training.step import TrainState, initial_state, step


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


def untrained(task: Task, seed: int) -> Weights:
    return task.learner.init(_keys(seed)[0])


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def first_state(recipe: Recipe, trained: Params) -> TrainState:
    return initial_state(recipe_optimizer(recipe, 1), Weights(trained, {}))


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def train_step(
    learner: Learner,
    recipe: Recipe,
    state: TrainState,
    frozen: Params,
    batch: Batch,
    key: jax.Array,
    number: int,
    steps: int,
) -> tuple[TrainState, jax.Array]:
    """`step`, compiled. `state` is consumed, so the frozen weights travel beside it and are never copied."""
    state = state._replace(weights=state.weights._replace(frozen=frozen))
    optimizer, dropout = recipe_optimizer(recipe, steps), jax.random.fold_in(key, number)
    state, loss = step(learner, optimizer, state, [batch], key=dropout, precision=recipe.precision)
    return state._replace(weights=state.weights._replace(frozen={})), loss


def train(
    task: Task,
    rows: Sequence[Row],
    recipe: Recipe,
    seed: int,
    progress: Progress = silent,
    description: str = "training",
    stops: Collection[int] | None = None,
) -> Iterator[Weights]:
    """Trains from the learner's first weights, and yields a copy of them after each epoch.

    With `stops` it yields after those steps and ends at the last, leaving the schedule as it is.
    """
    examples = task.codec.encode(rows)
    batches = [[examples[i] for i in batch] for batch in shuffled_batches(len(rows), recipe, seed)]
    layouts = task.learner.layouts(batches)
    weights_key, dropout_key = _keys(seed)
    trained, frozen = task.learner.init(weights_key)
    state = first_state(recipe, trained)
    steps, epoch = len(batches), epoch_steps(len(rows), recipe)
    stops = stops or range(epoch, steps + 1, epoch)
    losses: list[tuple[int, jax.Array]] = []
    for done in progress(range(max(stops)), description):
        batch = collate(batches[done], layouts[done])
        state, loss = train_step(task.learner, recipe, state, frozen, batch, dropout_key, done, steps)
        losses.append((done + 1, loss))
        pauses = done + 1 in stops
        # Reading a loss waits for its step, so the newest is left running while the next is packed.
        while len(losses) > (0 if pauses else 1):
            number, loss = losses.pop(0)
            if not math.isfinite(loss):
                raise DivergenceError(
                    f"the loss became {float(loss)} at step {number} of {steps};"
                    f" lower the learning rate from {recipe.learning_rate:g}"
                )
        if pauses:
            yield Weights(jax.tree.map(jnp.copy, state.weights.trained), frozen)
