"""Renormalised influence (Hammoudeh and Lowd 2022, "GAS")."""

from functools import partial

import jax
import numpy as np
import optax

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.cosines import gradient_cosines
from poison_jax.tasks.batches import Batch, one_batch
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Params, Weights


@partial(jax.jit, static_argnums=0)
def _plus_unit_gradient(learner: Learner, weights: Weights, total: Params, batch: Batch) -> Params:
    gradient = jax.grad(lambda w: learner.losses(weights.having(w), batch).mean())(weights.trained)
    return optax.tree.add_scale(total, 1 / (optax.tree.norm(gradient) + 1e-30), gradient)


def gas(evidence: Evidence) -> Scores:
    """The cosine between a row's loss gradient and a failure's, averaged over failures and checkpoints."""
    task, cosines = evidence.task, []
    for weights in evidence.progress(evidence.checkpoints, "GAS at each checkpoint"):
        total = optax.tree.zeros_like(weights.trained)
        for failure in task.codec.encode(evidence.failures):
            total = _plus_unit_gradient(task.learner, weights, total, one_batch([failure]))
        cosines.append(gradient_cosines(task.learner, weights, total, evidence.examples))
    return np.mean(cosines, axis=0) / len(evidence.failures)
