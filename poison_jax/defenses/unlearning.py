"""Which rows a trained model would give up along with some failures. It needs no training."""

from collections.abc import Sequence
from itertools import cycle

import jax
import numpy as np
import optax

from poison_jax.data.rows import Row
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.gradients.curvature import Curvature, divided, inverse_curvature, margin_slopes
from poison_jax.gradients.margins import margin_gradient
from poison_jax.tasks.weights import Params

CURVATURE_ROWS, ORDINARY_ROWS = 500, 100


def _sample(evidence: Evidence, count: int) -> list[int]:
    return np.random.default_rng(evidence.seed).permutation(len(evidence.rows))[:count].tolist()


def _inverse(evidence: Evidence) -> Curvature:
    examples = [evidence.examples[index] for index in _sample(evidence, CURVATURE_ROWS)]
    return inverse_curvature(evidence.task.learner, evidence.checkpoints[-1], examples)


@jax.jit
def _least_harm(own: Params, common: Params, inverse: Curvature, count: int) -> Params:
    """Raises the mean of the `count` margins behind `own` by 1, and keeps the sum behind `common`."""
    own, common = ({name: gradient[name] for name in inverse} for gradient in (own, common))
    ours, theirs = divided(own, inverse), divided(common, inverse)
    share = optax.tree.vdot(theirs, own) / (optax.tree.vdot(theirs, common) + 1e-30)
    direction = optax.tree.add_scale(ours, -share, theirs)
    return optax.tree.scale(count / (optax.tree.vdot(direction, own) + 1e-30), direction)


def ordinary_gradient(evidence: Evidence, failures: Sequence[Row]) -> Params:
    """Of random inputs' margins for the failures' labels."""
    rows = [
        {**evidence.rows[index], "label": row.get("label")}
        for index, row in zip(_sample(evidence, ORDINARY_ROWS), cycle(failures))
    ]
    return margin_gradient(evidence.task.learner, evidence.checkpoints[-1], evidence.task.codec.encode(rows))


def shares(
    evidence: Evidence, unlearnt: Sequence[Row], ordinary: Params, watched: Sequence[Row] | None = None
) -> Scores:
    """The log-odds that each row loses for each 1 that the `unlearnt` ones lose, to first order.

    The weights change in the way that the training rows notice least, and that keeps the `ordinary`
    margins, so that it does not merely make a label rarer. The rows are the training rows, or
    else the `watched` ones.
    """
    task, weights, encode = evidence.task, evidence.checkpoints[-1], evidence.task.codec.encode
    own = margin_gradient(task.learner, weights, encode(unlearnt))
    direction = _least_harm(own, ordinary, evidence.shared(_inverse), len(unlearnt))
    return margin_slopes(task.learner, weights, direction, encode(watched) if watched else evidence.examples)
