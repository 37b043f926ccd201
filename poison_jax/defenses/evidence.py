"""All that a defense may look at. It holds no trigger, no test sentence and no mark on any row."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from poison_jax.config.sections import LANGUAGE_MODEL, Recipe
from poison_jax.data.rows import Row
from poison_jax.models.flat import with_kernels_in
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.batches import Example
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_epochs
from poison_jax.training.loop import untrained

type Scores = Float[np.ndarray, " rows"]
type Work = Callable[[Evidence], Any]
type Defense = Callable[[Evidence], Scores]


def checkpoint_epochs(recipe: Recipe) -> list[int]:
    """A third of the way, when a model has learnt its task and not yet its rows, and the end."""
    return sorted({-(-recipe.epochs // 3), recipe.epochs})


@dataclass
class Evidence:
    task: Task
    rows: Sequence[Row]
    recipe: Recipe
    seed: int = 0
    progress: Progress = silent
    fine_tuned: Weights | None = None
    """The owner's own model. Without one, a model is trained on the rows."""
    failures: Sequence[Row] = ()
    """Inputs that the model gets wrong, each with the wrong output."""
    language_model: str = LANGUAGE_MODEL
    _done: dict[Work, tuple[Any, set[Work]]] = field(default_factory=dict, init=False)
    _seconds: dict[Work, float] = field(default_factory=dict, init=False)
    _needed: set[Work] = field(default_factory=set, init=False)

    def shared[T](self, work: Callable[[Evidence], T]) -> T:
        """`work(self)`, done once however many defenses ask for it."""
        if work not in self._done:
            outer, self._needed = self._needed, {work}
            start = time.monotonic() - sum(self._seconds.values())
            self._done[work] = work(self), self._needed
            self._seconds[work] = time.monotonic() - sum(self._seconds.values()) - start
            self._needed = outer
        result, needed = self._done[work]
        self._needed = self._needed | needed
        return result

    def seconds(self, work: Work) -> float:
        """What some shared work took, with all the shared work that it rests on."""
        return sum(self._seconds[part] for part in self._done[work][1])

    @cached_property
    def examples(self) -> list[Example]:
        return self.task.codec.encode(self.rows)

    @cached_property
    def classes(self) -> Int[np.ndarray, " rows"]:
        """A number for each row's label. Rows that have no labels are all of one class."""
        numbers: dict[object, int] = {}
        return np.array([numbers.setdefault(row.get("label"), len(numbers)) for row in self.rows])

    @cached_property
    def checkpoints(self) -> list[Weights]:
        """The weights after each of `checkpoint_epochs`, or the owner's alone."""
        if self.fine_tuned is not None:
            return [self.fine_tuned]
        epochs = checkpoint_epochs(self.recipe)
        return stored_epochs(self.task, self.rows, self.recipe, self.seed, epochs, self.progress)

    def untrained(self) -> Weights:
        """The weights that training starts from, `rounded`. They are too large to keep."""
        return self.rounded(untrained(self.task, self.seed))

    def rounded(self, weights: Weights) -> Weights:
        """The weights in the recipe's precision, for a pass that takes no derivative."""
        return with_kernels_in(self.recipe.precision, weights)
