"""Signs that a row is not one that the other rows would lead a model to expect."""

import numpy as np

from poison_jax.defenses.clusters import untrained_states
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.nearest import nearest
from poison_jax.tasks.states import mean_losses, unit
from poison_jax.training.ensemble import stored_model

FOLDS = 2
VOTERS = 20


def training_dynamics(evidence: Evidence) -> Scores:
    """A row's loss at the early checkpoint, when a model has learnt what most rows agree on."""
    return mean_losses(evidence.task.learner, evidence.rounded(evidence.checkpoints[0]), evidence.examples)


def out_of_fold(evidence: Evidence) -> Scores:
    """A row's loss under a model trained on the other half of the rows."""
    task, folds = evidence.task, np.random.default_rng(evidence.seed).permutation(len(evidence.rows)) % FOLDS
    scores = np.zeros(len(folds))
    for fold in range(FOLDS):
        rows = [evidence.rows[index] for index in np.flatnonzero(folds != fold).tolist()]
        params = stored_model(
            task, rows, evidence.recipe, evidence.seed, evidence.progress, f"fold {fold + 1}"
        )
        held = [evidence.examples[index] for index in np.flatnonzero(folds == fold)]
        scores[folds == fold] = mean_losses(task.learner, evidence.rounded(params), held)
    return scores


def neighbour_labels(evidence: Evidence) -> Scores:
    """The share of a row's nearest rows, in the untrained model's states, that have another label."""
    states, classes = evidence.shared(untrained_states), evidence.classes
    return (classes[nearest(unit(states - states.mean(0)), VOTERS)] != classes[:, None]).mean(1)
