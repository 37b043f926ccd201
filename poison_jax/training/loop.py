"""The training loop that serves every task."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise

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


@jax.jit
def copied[T](tree: T) -> T:
    return jax.tree.map(jnp.copy, tree)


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


class Run:
    """One training run, any of whose steps can be taken again. Its states leave out the frozen weights."""

    def __init__(self, task: Task, rows: Sequence[Row], recipe: Recipe, seed: int) -> None:
        self.learner, self.recipe, self.epoch = task.learner, recipe, epoch_steps(len(rows), recipe)
        examples = task.codec.encode(rows)
        self._batches = [[examples[i] for i in batch] for batch in shuffled_batches(len(rows), recipe, seed)]
        self._layouts = task.learner.layouts(self._batches)
        self._weights_key, self.dropout_key = _keys(seed)
        self.steps, self.frozen = len(self._batches), task.learner.frozen

    def first_state(self) -> TrainState:
        return first_state(self.recipe, self.learner.init(self._weights_key).trained)

    def batch(self, number: int) -> Batch:
        return collate(self._batches[number], self._layouts[number])

    def weights(self, state: TrainState) -> Weights:
        """A copy, which outlives the state."""
        return Weights(copied(state.weights.trained), self.frozen)

    def advance(self, state: TrainState, numbers: Iterable[int]) -> TrainState:
        """The state after these steps, which consume the one that is given."""
        losses: list[tuple[int, jax.Array]] = []
        for number in numbers:
            inputs = self.frozen, self.batch(number), self.dropout_key, number, self.steps
            state, loss = train_step(self.learner, self.recipe, state, *inputs)
            # Reading a loss waits for its step, so the newest is left running while the next is packed.
            self._check(losses)
            losses = [(number, loss)]
        self._check(losses)
        return state

    def _check(self, losses: Iterable[tuple[int, jax.Array]]) -> None:
        for number, loss in losses:
            if not math.isfinite(loss):
                raise DivergenceError(
                    f"the loss became {float(loss)} at step {number + 1} of {self.steps};"
                    f" lower the learning rate from {self.recipe.learning_rate:g}"
                )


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
    run = Run(task, rows, recipe, seed)
    stops = sorted(set(stops or range(run.epoch, run.steps + 1, run.epoch)))
    state, numbers = run.first_state(), iter(progress(range(stops[-1]), description))
    for start, stop in pairwise([0, *stops]):
        state = run.advance(state, islice(numbers, stop - start))
        yield run.weights(state)
    next(numbers, None)  # lets the progress bar finish
