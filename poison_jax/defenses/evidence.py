"""All that a defense may look at. It holds no trigger, no test sentence and no mark on any row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from poison_jax.config import Recipe
from poison_jax.data.rows import Row
from poison_jax.progress import Progress, silent
from poison_jax.tasks.protocol import Example, Params, Task
from poison_jax.training.ensemble import stored_epochs

Scores = Float[np.ndarray, " rows"]


@dataclass
class Evidence:
    """What is costly is worked out on first use, and shared between defenses."""

    task: Task
    rows: Sequence[Row]
    recipe: Recipe
    seed: int = 0
    progress: Progress = silent
    fine_tuned: Params | None = None
    """The owner's own model. Without one, a model is trained on the rows."""
    failures: Sequence[Row] = ()
    """Inputs that the model gets wrong, each with the wrong output."""

    @cached_property
    def examples(self) -> list[Example]:
        return self.task.encode(self.rows)

    @cached_property
    def checkpoints(self) -> list[Params]:
        """The weights after the first epoch and after the last, or the owner's alone."""
        if self.fine_tuned is not None:
            return [self.fine_tuned]
        epochs = sorted({1, self.recipe.epochs})
        return stored_epochs(self.task, self.rows, self.recipe, self.seed, epochs, self.progress)


Defense = Callable[[Evidence], Scores]
