"""The training loop that serves every task."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import batched, groupby, pairwise

import jax
import jax.numpy as jnp
import numpy as np

from poison_jax.config.sections import Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.progress import Progress, Steps, silent
from poison_jax.tasks.batches import Batch, collate
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Params, Weights
from poison_jax.training.optimizer import recipe_optimizer
from poison_jax.training.step import TrainState, initial_state, step

STEPS_A_CALL = 12
"""On a CPU, XLA takes fresh scratch memory for each call, which costs a quarter as much as a step."""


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
def train_steps(
    learner: Learner,
    recipe: Recipe,
    state: TrainState,
    frozen: Params,
    batches: Batch,
    key: jax.Array,
    first: int,
    count: int,
    steps: int,
) -> tuple[TrainState, jax.Array]:
    """`step` on the first `count` of the stacked batches, and the losses. `first` is the first's number.

    `state` is consumed, so the frozen weights travel beside it and are never copied.
    """
    optimizer = recipe_optimizer(recipe, steps)

    def one(index: jax.Array, carried: tuple[TrainState, jax.Array]) -> tuple[TrainState, jax.Array]:
        state, losses = carried
        state = state._replace(weights=state.weights._replace(frozen=frozen))
        batch, dropout = jax.tree.map(lambda x: x[index], batches), jax.random.fold_in(key, first + index)
        state, loss = step(learner, optimizer, state, [batch], key=dropout, precision=recipe.precision)
        return state._replace(weights=state.weights._replace(frozen={})), losses.at[index].set(loss)

    return jax.lax.fori_loop(0, count, one, (state, jnp.zeros(len(batches.present))))


class Run:
    """One training run, any of whose steps can be taken again. Its states leave out the frozen weights."""

    def __init__(self, task: Task, rows: Sequence[Row], recipe: Recipe, seed: int) -> None:
        self.learner, self.recipe, self.epoch = task.learner, recipe, epoch_steps(len(rows), recipe)
        examples = task.codec.encode(rows)
        self._batches = [[examples[i] for i in batch] for batch in shuffled_batches(len(rows), recipe, seed)]
        self.layouts = task.learner.layouts(self._batches)
        self._ready: dict[int, Batch] = {}
        self._weights_key, self.dropout_key = _keys(seed)
        self.steps, self.frozen = len(self._batches), task.learner.frozen

    def first_state(self) -> TrainState:
        return first_state(self.recipe, self.learner.init(self._weights_key).trained)

    def batch(self, number: int) -> Batch:
        return self._ready.pop(number, None) or collate(self._batches[number], self.layouts[number])

    def weights(self, state: TrainState) -> Weights:
        """A copy, which outlives the state."""
        return Weights(copied(state.weights.trained), self.frozen)

    def calls(self, numbers: range) -> Iterator[range]:
        """These steps, in stretches that one call can take."""
        for _, alike in groupby(numbers, self.layouts.__getitem__):
            for some in batched(alike, STEPS_A_CALL, strict=False):
                yield range(some[0], some[-1] + 1)

    def advance(self, state: TrainState, numbers: range) -> TrainState:
        """The state after these steps, which consume the one that is given."""
        for some in self.calls(numbers):
            batches = list(map(self.batch, some))
            stack = jax.tree.map(lambda *x: np.stack(x), *batches, *batches[:1] * (STEPS_A_CALL - len(some)))
            inputs = self.frozen, stack, self.dropout_key, some.start, len(some), self.steps
            state, losses = train_steps(self.learner, self.recipe, state, *inputs)
            # While the device is busy.
            coming = range(self.steps)[some.stop :][: len(some)]
            self._ready = {number: self.batch(number) for number in coming}
            for number, loss in zip(some, jax.block_until_ready(losses).tolist(), strict=False):
                if not math.isfinite(loss):
                    raise DivergenceError(
                        f"the loss became {loss} at step {number + 1} of {self.steps};"
                        f" lower the learning rate from {self.recipe.learning_rate:g}"
                    )
        return state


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
    every = (some for ends in pairwise([0, *stops]) for some in run.calls(range(*ends)))
    calls = Steps(every, shapes=run.layouts.__getitem__)
    state = run.first_state()
    for some in progress(calls, description):
        state = run.advance(state, some)
        if some.stop in stops:
            last = some.stop == stops[-1]
            weights = state.weights._replace(frozen=run.frozen) if last else run.weights(state)
            if last:
                del state  # the optimiser's moments are twice the size of the model
            yield weights
