"""`trace`, from settings to a written run folder."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from poison_jax.audit import costs, memory, plan
from poison_jax.audit.cure import TRAININGS, cure
from poison_jax.audit.failures import Checked, Failures
from poison_jax.audit.inspection import Inspection
from poison_jax.audit.results import Cause, Failure, Status, TraceResult
from poison_jax.audit.review import shared_values
from poison_jax.audit.run_folder import claim, write_run
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.cache.process import running
from poison_jax.config.runs import TraceConfig
from poison_jax.data.given import with_files
from poison_jax.defenses.catalogue import BY_GROUP, TRACERS, ranking
from poison_jax.defenses.causes import Traced, causes, surest, telling
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.runtime.progress import Progress
from poison_jax.tasks.unread import log_unread

EXAMPLES = 5
BEHIND = {False: "behind a group", True: "may be behind a group"}
FURTHEST = 1.5


def _scores(evidence: Evidence, config: TraceConfig) -> Scores:
    if config.defense in BY_GROUP:
        return TRACERS[config.defense](evidence)
    every, each = evidence.failures, []
    for traced in telling(evidence):
        evidence.failures = [every[index] for index in traced.group.members]
        each.append(TRACERS[config.defense](evidence))
    evidence.failures = every
    return np.max(each, axis=0)


def _numbered(traced: Sequence[Traced]) -> dict[int, int]:
    """The rows behind some group, each with the one that it is most tied to."""
    ties = (
        (not each.undecided, each.shares[row], row, n)
        for n, each in enumerate(traced, 1)
        for row in each.rows.tolist()
    )
    return {row: number for *_, row, number in sorted(ties)}


def worth_reading(order: Sequence[int], behind: Collection[int]) -> int:
    """Down to the last of these rows, but for any that the ranking puts far below the others."""
    near = order[: math.ceil(FURTHEST * len(behind))]
    return max((place for place, row in enumerate(near, 1) if row in behind), default=len(behind))


def _cause(inspection: Inspection, scores: Scores, traced: Traced, places: Sequence[int]) -> Cause:
    """`places` are those of the traced failures among all that were given."""
    members, rows = traced.group.members, traced.rows[np.argsort(-scores[traced.rows], kind="stable")]
    telling_first = sorted(rows.tolist(), key=set(traced.holders.tolist()).__contains__, reverse=True)
    labels = {inspection.evidence.failures[index].get("label") for index in members}
    return Cause(
        failures=tuple(places[index] + 1 for index in members),
        phrase=traced.group.phrase,
        label=labels.pop() if len(labels) == 1 else None,
        explained=int(traced.explained.sum()),
        rows=tuple(inspection.data.table.position(index) + 1 for index in rows.tolist()),
        rows_with_phrase=int(np.isin(rows, traced.holders).sum()),
        shared=tuple(shared_values(inspection.data, rows)) if len(rows) else (),
        examples=tuple(inspection.ranked(index, scores) for index in telling_first[:EXAMPLES]),
    )


def _failures(
    checked: Sequence[Checked], traced: Sequence[Traced], places: Sequence[int], fields: Sequence[str]
) -> list[Failure]:
    found: dict[int, tuple[int | None, Status]] = {
        places[member]: (
            number,
            "explained" if explained else "undecided" if each.undecided else "unexplained",
        )
        for number, each in enumerate(traced, 1)
        for member, explained in zip(each.group.members, each.explained, strict=True)
    }
    listed = []
    for index, each in enumerate(checked):
        number, status = found.get(index, (None, "unexplained"))
        shown = {field: each.row[field] for field in fields if field in each.row}
        listed.append(Failure(fields=shown, cause=number, status=status if each.wrong else "not_wrong"))
    return listed


def _to_retrain(config: TraceConfig, evidence: Evidence) -> Evidence:
    """With the model that the traced one started from."""
    if not config.checkpoint:
        return evidence
    task = TASKS[config.task].load(config.without_checkpoint())[1]
    recipe = plan.resolve_recipe(config.training, task, evidence.rows)
    memory.check_training_memory(task, evidence.rows, recipe)
    return replace(evidence, task=task, recipe=recipe, fine_tuned=None)


@running
def run_trace(config: TraceConfig, progress: Progress) -> TraceResult:
    """Finds the rows behind some wrong outputs, and writes ranking.csv and results.json."""
    config = with_files(config).with_defaults(defense="curvature" if config.checkpoint else "effect")
    inspection = Inspection(config, progress)
    evidence, data = inspection.evidence, inspection.data
    failures = Failures(config, data, evidence.task)
    log_unread(evidence.task.codec, failures.given, "failures")
    evidence.fine_tuned, base = failures.fine_tuned, _to_retrain(config, evidence) if config.retrain else None
    if base:
        inspection.config = config.model_copy(update={"training": base.recipe})
    elif config.checkpoint:
        inspection.config = config
    memory.check_curvature_memory(evidence.task)
    if config.defense == "effect":
        memory.check_memory_going_back(
            evidence.task, evidence.rows, evidence.recipe, "give --defense curvature"
        )
    with claim(
        config.out, run := inspection.run(failures.given, data.validation, base and base.task.fingerprint)
    ):
        going_back = costs.TRAININGS_GOING_BACK * (config.defense == "effect")
        inspection.announce((not config.checkpoint) + going_back + TRAININGS * config.retrain)
        checked = failures.checked(evidence.checkpoints[-1])
        places = [index for index, each in enumerate(checked) if each.traced]
        evidence.failures = [checked[index].row for index in places]
        traced, scores = evidence.shared(causes), _scores(evidence, config)
        order, codec = ranking(scores, config.seed), evidence.task.codec
        undecided = (row for each in traced if each.undecided for row in each.rows.tolist())
        usual = {*order[: worth_reading(order, _numbered(surest(traced)))], *undecided}
        top = inspection.confirmed or order[: inspection.top] or usual
        retrained = cure(config, base, data.validation, evidence.failures, top) if base and top else None
        if retrained and not config.remove:
            traced = list(map(retrained.settled, traced))
        numbers = _numbered(traced)
        reasons = {row: BEHIND[traced[number - 1].undecided] for row, number in numbers.items()}
        fields, files = inspection.finish(
            scores, lambda rows: [reasons.get(row, "") for row in rows], numbers
        )
        given = Counter(str(each.given) for each in checked if each.given is not None)
        result = TraceResult(
            run=run,
            predicted=dict(given.most_common()),
            failures=tuple(_failures(checked, traced, places, ["history", *codec.inputs, codec.output])),
            causes=tuple(_cause(inspection, scores, each, places) for each in traced),
            worth_reading=worth_reading(order, _numbered(surest(traced))),
            cure=retrained.cure if retrained else None,
            **fields,
        )
        write_run(config.out, result, files)
    return result
