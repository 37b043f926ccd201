"""Renormalised influence (Hammoudeh and Lowd 2022, "GAS")."""

from functools import partial

import jax
import numpy as np
import optax

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.cosines import gradient_cosines
from poison_jax.tasks.protocol import Batch, Params, Task, one_batch


@partial(jax.jit, static_argnums=0)
def _plus_unit_gradient(task: Task, params: Params, total: Params, batch: Batch) -> Params:
    gradient = jax.grad(lambda w: task.losses(w, batch).mean())(params)
    return optax.tree.add_scale(total, 1 / (optax.tree.norm(gradient) + 1e-30), gradient)


def gas(evidence: Evidence) -> Scores:
    """The cosine between a row's loss gradient and a failure's, averaged over failures and checkpoints."""
    task, cosines = evidence.task, []
    for params in evidence.progress(evidence.checkpoints, "GAS at each checkpoint"):
        total = optax.tree.zeros_like(params)
        for failure in task.encode(evidence.failures):
            total = _plus_unit_gradient(task, params, total, one_batch(task, [failure]))
        cosines.append(gradient_cosines(task, params, total, evidence.examples))
    return np.mean(cosines, axis=0) / len(evidence.failures)
