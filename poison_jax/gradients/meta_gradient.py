"""Section 2.2 of Wallace et al. (2021): the adversary's loss after one unrolled step of SGD.

    w' = w - rate * grad_w mean(l(clean + poison; w))
    J  = L_adv(w')

These functions are the definition. Everything faster is tested against them. `averaging.py` vmaps them over
the ensemble's members and their random batches.
"""

from typing import NamedTuple

import jax
import optax
from jax import Array
from jaxtyping import Float

from poison_jax.tasks.batches import Batch
from poison_jax.tasks.learner import HasLosses, Learner, Offsets
from poison_jax.tasks.weights import Params, Weights
from poison_jax.training.step import initial_state, step


class Objective(NamedTuple):
    """The parts of J that all ensemble members and random batches share."""

    poison: Batch
    adversarial: Batch
    rate: float


def adversarial_loss(learner: HasLosses, weights: Weights, objective: Objective) -> Float[Array, ""]:
    return learner.losses(weights, objective.adversarial).mean()


def stepped(
    learner: HasLosses, weights: Weights, clean: Batch, objective: Objective, offsets: Offsets | None = None
) -> Weights:
    """w', with `offsets` added to the poison's token embeddings."""
    sgd = optax.sgd(objective.rate)
    state, _ = step(learner, sgd, initial_state(sgd, weights), [objective.poison, clean], offsets=offsets)
    return state.weights


def unrolled_loss(
    learner: HasLosses, weights: Weights, clean: Batch, objective: Objective, offsets: Offsets | None = None
) -> Float[Array, ""]:
    """J for one model and one clean batch."""
    return adversarial_loss(learner, stepped(learner, weights, clean, objective, offsets), objective)


def meta_gradient(learner: Learner, weights: Weights, clean: Batch, objective: Objective) -> Offsets:
    """The gradient of J with respect to the embedding of each poison token.

    It is taken at an offset of zero, not at a copy of the embeddings, so that the step still
    updates the embedding table.
    """
    zeros = learner.zero_offsets(weights, objective.poison)
    return jax.grad(lambda offsets: unrolled_loss(learner, weights, clean, objective, offsets))(zeros)


def adversarial_direction(learner: Learner, weights: Weights, clean: Batch, objective: Objective) -> Params:
    """v = grad L_adv(w'), over the trained weights.

    Swapping poison row p for c changes J by -(rate / n) * (s(c) - s(p)) to first order, where s is
    `alignment` with v and n is the step's total weight.
    """
    after = stepped(learner, weights, clean, objective)
    return jax.grad(lambda trained: adversarial_loss(learner, after.having(trained), objective))(
        after.trained
    )
