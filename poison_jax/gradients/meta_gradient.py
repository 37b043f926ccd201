"""Section 2.2 of Wallace et al. (2021): the adversary's loss after one unrolled step of SGD.

    w' = w - rate * grad_w mean(l(clean + poison; w))
    J  = L_adv(w')

These functions are the definition. Everything faster is tested against them.
"""

from typing import NamedTuple

import jax
from jax import Array
from jaxtyping import Float

from poison_jax.tasks.protocol import Batch, Offsets, Params, Task, zero_offsets


class Objective(NamedTuple):
    """The parts of J that all ensemble members and random batches share."""

    poison: Batch
    adversarial: Batch
    rate: float
    contrast: Batch | None = None
    """The adversarial sentences without the trigger. Their loss is subtracted, so that a step
    earns nothing for a change that it makes to every sentence alike."""


def adversarial_loss(task: Task, params: Params, objective: Objective) -> Float[Array, ""]:
    loss = task.losses(params, objective.adversarial).mean()
    return loss if objective.contrast is None else loss - task.losses(params, objective.contrast).mean()


def sgd_step(
    task: Task, params: Params, clean: Batch, objective: Objective, offsets: Offsets | None = None
) -> Params:
    """w', with `offsets` added to the poison's token embeddings."""

    def training_loss(w: Params) -> Float[Array, ""]:
        ours, theirs = task.losses(w, objective.poison, offsets=offsets), task.losses(w, clean)
        return (ours.total.sum() + theirs.total.sum()) / (ours.weight.sum() + theirs.weight.sum())

    return jax.tree.map(lambda w, g: w - objective.rate * g, params, jax.grad(training_loss)(params))


def unrolled_loss(
    task: Task, params: Params, clean: Batch, objective: Objective, offsets: Offsets | None = None
) -> Float[Array, ""]:
    """J for one model and one clean batch."""
    return adversarial_loss(task, sgd_step(task, params, clean, objective, offsets), objective)


def meta_gradient(task: Task, params: Params, clean: Batch, objective: Objective) -> Offsets:
    """The gradient of J with respect to the embedding of each poison token.

    It is taken at an offset of zero, not at a copy of the embeddings, so that the step still
    updates the embedding table.
    """
    zeros = zero_offsets(task, params, objective.poison)
    return jax.grad(lambda offsets: unrolled_loss(task, params, clean, objective, offsets))(zeros)


def adversarial_direction(task: Task, params: Params, clean: Batch, objective: Objective) -> Params:
    """v = grad L_adv(w').

    Swapping poison row p for c changes J by -(rate / n) * (s(c) - s(p)) to first order, where s is
    `alignment` with v and n is the step's total weight.
    """
    stepped = sgd_step(task, params, clean, objective)
    return jax.grad(lambda w: adversarial_loss(task, w, objective))(stepped)
