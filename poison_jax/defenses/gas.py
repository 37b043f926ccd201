"""Renormalised influence (Hammoudeh and Lowd 2022, "GAS")."""

from functools import partial

import jax
import numpy as np
import optax

from poison_jax.data.packing import Layout, lane_length
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.tasks.protocol import Batch, Example, Params, Task


@partial(jax.jit, static_argnums=0)
def _unit_gradient(task: Task, params: Params, batch: Batch) -> Params:
    gradient = jax.grad(lambda w: task.losses(w, batch).mean())(params)
    return optax.tree.scale(1 / (optax.tree.norm(gradient) + 1e-30), gradient)


@partial(jax.jit, static_argnums=0)
def _cosine(task: Task, params: Params, unit: Params, batch: Batch) -> jax.Array:
    return optax.tree.vdot(_unit_gradient(task, params, batch), unit)


def gas(evidence: Evidence) -> Scores:
    """The cosine between a row's loss gradient and a failure's, averaged over failures and checkpoints.

    A cosine needs each row's whole gradient, so rows are taken one at a time.
    """
    task, scores = evidence.task, np.zeros(len(evidence.rows))

    def alone(example: Example) -> Batch:
        return task.collate([example], Layout(1, 1, lane_length([example.length])))

    for params in evidence.checkpoints:
        total = optax.tree.zeros_like(params)
        for failure in task.encode(evidence.failures):
            total = optax.tree.add(total, _unit_gradient(task, params, alone(failure)))
        rows = evidence.progress(evidence.examples, "gradient of each row")
        scores += [float(_cosine(task, params, total, alone(example))) for example in rows]
    return scores / (len(evidence.failures) * len(evidence.checkpoints))
