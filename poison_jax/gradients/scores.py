"""An ensemble's verdict on candidate rows and tokens, the same on every host."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble
from poison_jax.gradients.meta_gradient import Objective, adversarial_direction
from poison_jax.runtime.devices import agreed, in_use
from poison_jax.runtime.hardware import on_accelerator
from poison_jax.tasks.batches import Batch, Example, map_examples
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Weights


def _part_scores(
    learner: Learner, members: Weights, clean: Batch, objective: Objective, examples: Sequence[Example]
) -> list[np.ndarray]:
    directions = Weights(over_ensemble(adversarial_direction, learner, members, clean, objective), {})
    return [
        map_examples(alignment, learner, examples, members.taken(index), directions.taken(index).trained)
        for index in range(len(clean.present))
    ]


def candidate_scores(
    learner: Learner, members: Weights, clean: Batch, objective: Objective, examples: Sequence[Example]
) -> Float[np.ndarray, " examples"]:
    """How far each example would lower J if it joined the poison, summed over members."""
    count = len(clean.present)
    # A direction is as large as a model, so a CPU holds only as many as it has devices to work on.
    size = count if on_accelerator() else math.gcd(count, len(in_use()))
    total = np.zeros(len(examples))
    for part in (slice(start, start + size) for start in range(0, count, size)):
        batches = jax.tree.map(lambda stack: stack[part], clean)  # noqa: B023
        for scores in _part_scores(learner, members.taken(part), batches, objective, examples):
            total += scores
    return total


def token_gains(
    gradients: Float[np.ndarray, "rows members width"], tables: Float[Array, "*members vocabulary width"]
) -> Float[np.ndarray, "rows vocabulary"]:
    """Minus embedding . meta-gradient. Each member's gradient meets its own table, since tables trained from
    scratch have nothing in common. A frozen one serves all."""
    subscripts = "rmw,mvw->rv" if tables.ndim == 3 else "rmw,vw->rv"
    return agreed(-np.asarray(jnp.einsum(subscripts, gradients, tables)))
