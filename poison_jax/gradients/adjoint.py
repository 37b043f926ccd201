"""Goes back through a training run (Engstrom et al. 2025), to learn what any row would have done to it.

With J a function of the last weights, and u_t its derivative by the gradient that step t used,

    effect(x) = sum over t of <grad l(x; w_t), u_t> / (the weight of batch t * the steps of an epoch)

is the first-order change of J for one more copy of x among the training rows.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float

from poison_jax.config.sections import Recipe
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.rewind import rewound
from poison_jax.runtime.devices import agreed
from poison_jax.runtime.hardware import free_memory
from poison_jax.runtime.progress import Progress, Steps, silent
from poison_jax.tasks.batches import Batch, Example, map_examples
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import TABLE, Params, Weights
from poison_jax.training.loop import Run, copied
from poison_jax.training.optimizer import recipe_optimizer
from poison_jax.training.step import TrainState, step

KEPT = 3
MOST_SPARE_STATES = 12
STEPS_A_STEP_BACK = 6
"""Its second derivative, and finding its state again."""
SMALLEST_EPSILON = 1e-6
"""Adam's derivative by a gradient of zero is 1 / epsilon, and holds only for changes below epsilon. With a
smaller one on the way back, weights that no row has touched would decide every effect."""


class Checkpoint(NamedTuple):
    """Some neighbouring steps: the weights at their middle, and the sum of their scaled u_t."""

    weights: Weights
    direction: Params


def _floats(tree: Any) -> Any:
    """Without the optimiser's counts, which have no derivative."""
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, tree)


_zeros = jax.jit(lambda tree: optax.tree.zeros_like(_floats(tree)))


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _step_back(
    learner: Learner,
    recipe: Recipe,
    carried: tuple[TrainState, Params],
    state: TrainState,
    frozen: Params,
    batch: Batch,
    key: jax.Array,
    number: int,
    steps: int,
) -> tuple[TrainState, Params]:
    """Takes the derivative of J by the state after this step to the `state` before it, and adds up u_t."""
    (adjoint, total), optimizer = carried, recipe_optimizer(recipe, steps)

    def stepped(floats: TrainState, nudge: Params) -> TrainState:
        trained, moments = jax.tree.map(lambda own, x: own if x is None else x, state, floats)
        nudged = optax.GradientTransformation(
            optimizer.init, lambda gradient, *rest: optimizer.update(optax.tree.add(gradient, nudge), *rest)
        )
        before, dropout = (
            TrainState(trained._replace(frozen=frozen), moments),
            jax.random.fold_in(key, number),
        )
        after, _ = step(learner, nudged, before, [batch], key=dropout, precision=recipe.precision)
        return _floats(after._replace(weights=after.weights._replace(frozen={})))

    adjoint, direction = jax.vjp(stepped, _floats(state), optax.tree.zeros_like(total))[1](adjoint)
    weight = learner.losses(state.weights._replace(frozen=frozen), batch).weight.sum()
    return adjoint, optax.tree.add_scale(total, recipe.epochs / (steps * jnp.maximum(weight, 1)), direction)


def checkpoints(
    run: Run,
    objective_gradient: Callable[[Weights], Params],
    length: int | None = None,
    kept: int = KEPT,
    progress: Progress = silent,
) -> list[Checkpoint]:
    """Trains, and goes back through the last `length` steps, or all. Keeping as many is exact."""
    steps = range(run.steps)[-(length or run.steps) :]
    spans = np.array_split(steps, min(kept, len(steps)))
    middles, firsts = {span[len(span) // 2] for span in spans}, {span[0] for span in spans}
    smooth = run.recipe.model_copy(update={"epsilon": max(run.recipe.epsilon, SMALLEST_EPSILON)})
    start = run.advance(run.first_state(), range(steps.start))
    spare = min(MOST_SPARE_STATES, free_memory() // (4 * sum(x.nbytes for x in jax.tree.leaves(start))))
    states = rewound(lambda state, part: run.advance(copied(state), part), start, steps, spare)
    found = []
    for _ in progress(Steps([range(1)] * len(steps), STEPS_A_STEP_BACK), "going back"):
        number, state = next(states)
        if number == steps[-1]:
            last = objective_gradient(run.weights(run.advance(copied(state), steps[-1:])))
            adjoint, total = _zeros(state)._replace(weights=Weights(last, {})), _zeros(last)
        inputs = run.frozen, run.batch(number), run.dropout_key, number, run.steps
        adjoint, total = _step_back(run.learner, smooth, (adjoint, total), state, *inputs)
        if number in middles:
            middle = run.weights(state)
        if number in firsts:
            found.append(Checkpoint(middle, total))
            total = _zeros(total)
    return found[::-1]


def without_table(kept: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Through the token table, any rare word that a row shares with the objective would outweigh all else."""
    return [
        Checkpoint(weights, {name: u * 0 if name == TABLE else u for name, u in direction.items()})
        for weights, direction in kept
    ]


def effect(
    learner: Learner, kept: Sequence[Checkpoint], examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    """For rows in the data or not: one JVP at each checkpoint. All hosts get the same values."""
    each = [map_examples(alignment, learner, examples, *checkpoint) for checkpoint in kept]
    return agreed(np.sum(each, axis=0))
