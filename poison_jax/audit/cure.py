"""`trace --retrain`: whether training without the top rows cures the failures."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from poison_jax.audit.results import Cure, Trained
from poison_jax.audit.scenarios.classification import has_label
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.config.runs import TraceConfig
from poison_jax.data.rows import Row
from poison_jax.data.splits import held_out
from poison_jax.defenses.causes import Traced
from poison_jax.defenses.evidence import Evidence
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.states import mean_losses
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_model

TRAININGS = 3
CURED_NATS = np.log(100)
"""A written failure with no wrong phrase is cured once it is that much less likely."""


class Retrained(NamedTuple):
    cure: Cure
    recur: Bool[np.ndarray, " failures"]
    """Whether each comes about with all rows, and without random ones."""
    cured: Bool[np.ndarray, " failures"]
    """And not without the top ones."""

    def settled(self, traced: Traced) -> Traced:
        """An undecided group stays so only if this recipe brings few of its failures about."""
        recur, cured = (each[traced.group.members] for each in (self.recur, self.cured))
        if not traced.undecided or recur.mean() < 0.5:
            return traced
        if 2 * cured.sum() >= recur.sum():
            return traced._replace(explained=cured)
        return traced._replace(rows=traced.rows[:0])


def cure(
    config: TraceConfig,
    evidence: Evidence,
    validation: Sequence[Row],
    failures: Sequence[Row],
    top: Collection[int],
) -> Retrained:
    """`evidence` has the untrained model. Without `validation` rows, some are held out of all three."""
    task, rows, gone = evidence.task, evidence.rows, set(top)
    usable, key = list(range(len(rows))), task.codec.inputs[0]
    if not validation:
        others = [row for index, row in enumerate(rows) if index not in gone]
        validation = held_out(others, config.train, key)[1]
        held = {row[key].casefold() for row in validation}
        usable = [index for index in usable if index in gone or rows[index][key].casefold() not in held]
    if len(gone) >= len(usable):
        raise InputError("--retrain would have no rows left to train on")
    at_random = set(np.random.default_rng(evidence.seed).permutation(usable)[: len(gone)].tolist())
    judge = TASKS[config.task].has_phrase if config.wrong_label is not None else None
    judge = judge if task.traits.writes_text else has_label
    losses, failing = list[np.ndarray](), list[np.ndarray]()

    def still_failing(weights: Weights) -> np.ndarray:
        if judge:
            return judge(failures, task.outputs(weights, failures))
        examples = task.codec.encode(failures)
        losses.append(
            mean_losses(task.learner, weights, examples) * [np.sum(each.label) for each in examples]
        )
        return losses[-1] - losses[0] < CURED_NATS

    def trained(without: Collection[int], description: str) -> Trained:
        kept = [rows[index] for index in usable if index not in without]
        weights = stored_model(task, kept, evidence.recipe, evidence.seed, evidence.progress, description)
        failing.append(still_failing(weights))
        return Trained(still_failing=int(failing[-1].sum()), clean_quality=task.quality(weights, validation))

    counted = Cure(
        removed=len(gone),
        failures=len(failures),
        relative=judge is None,
        clean_rows=len(validation),
        traits=task.traits,
        with_all=trained((), "with all rows"),
        without_top=trained(gone, "without the top rows"),
        without_random=trained(at_random, "without random rows"),
    )
    with_all, without_top, without_random = failing
    return Retrained(counted, recur := with_all & without_random, recur & ~without_top)
