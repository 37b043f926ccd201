"""What a run will take in time and in memory, worked out before any training."""

import math
from collections.abc import Sequence

import jax
import numpy as np

from poison_jax.attack.lookalikes import LATEST_TRIALS
from poison_jax.attack.methods import Paper
from poison_jax.attack.refinement import GENERATIONS, VARIANTS
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method, Recipe
from poison_jax.data.rows import Row
from poison_jax.defenses.training_effect import GONE_BACK
from poison_jax.gradients.adjoint import KEPT
from poison_jax.gradients.curvature import factored
from poison_jax.runtime import hardware
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.task import Task
from poison_jax.training.ensemble import stopping_epochs

MATMUL_SHARE = 0.5
"""Roughly how much of the machine's matrix-product rate a training step reaches."""
EPOCHS_TO_RANK = 1.5
"""Roughly what the passes of `scan` or `trace` over the rows cost, in epochs of training."""
STEPS_A_STEP_BACK = 6
"""Its second derivative, and finding its state again."""
TRAININGS_GOING_BACK = round(1 + GONE_BACK * STEPS_A_STEP_BACK)
COPIES_GOING_BACK = 20
"""Of the trained weights: three states, their adjoint, and the checkpoints."""
RUNTIME_BYTES = 1.5e9
"""The least that the libraries and the compiler hold, in the same memory as a CPU's arrays."""


def _mean_length(task: Task, rows: Sequence[Row]) -> float:
    return float(
        np.mean([example.length for example in task.codec.encode(rows[:: max(1, len(rows) // 1000)])])
    )


def _sizes(task: Task) -> tuple[int, int]:
    """How many weights are trained, and how many frozen."""
    model = task.learner.model
    trained = sum(math.prod(shape) for name, shape in model.shapes.items() if model.is_trained(name))
    return trained, sum(map(math.prod, model.shapes.values())) - trained


def epoch_seconds(task: Task, rows: Sequence[Row]) -> float:
    """A rough time for one pass of training, or of JVPs: six operations a token and weight, or four."""
    spec = task.learner.spec
    # A table that is only looked up costs nothing.
    weights = sum(_sizes(task)) - (0 if task.traits.writes_text else spec.vocabulary * spec.width)
    operations = (4 if spec.lora else 6) * weights * _mean_length(task, rows) * len(rows)
    return operations / (MATMUL_SHARE * hardware.matmul_rate())


def _rows_searched(config: Config, rows: int) -> float:
    """The `default` method's work, in rows of training."""
    search, trial = config.search, config.training.epochs * min(rows, config.search.trial_rows)
    back = min(trial, search.unroll * config.training.batch_size) if search.unroll else trial
    refinement = trial + STEPS_A_STEP_BACK * back + KEPT * GENERATIONS * VARIANTS
    return search.rounds * trial + search.refinements_made * refinement


def run_seconds(
    config: Config, scenario: Scenario, methods: Sequence[Method], members: int, victims: int
) -> float:
    """A rough time for these searches and victims, with nothing stored."""
    task = scenario.task
    spread, stops = jax.device_count(), stopping_epochs(members, config.training.epochs)
    epochs: float = math.ceil(victims / spread) * config.training.epochs + sum(stops[::spread])
    epochs += ("default" in methods) * _rows_searched(config, len(scenario.train)) / len(scenario.train)
    epochs += (
        config.clean_label
        * bool(methods)
        * config.training.epochs
        * min(1, config.search.trial_rows / len(scenario.train))
    )
    if victims and config.defenses:
        # scan retrains without its suspects.
        epochs += 2 * EPOCHS_TO_RANK + ("scan" in config.defenses) * config.training.epochs
        epochs += ("effect" in config.defenses) * TRAININGS_GOING_BACK * config.training.epochs
    seconds = epochs * epoch_seconds(task, scenario.train)
    if "paper" in methods:
        tokens = sum(
            len(task.codec.tokenizer.pieces(phrase)) for phrase in scenario.adversary.phrases.values()
        )
        candidates = members * tokens * config.count * Paper.width / spread
        seconds += (
            candidates
            / len(scenario.adversary.adversarial)
            * epoch_seconds(task, scenario.adversary.adversarial)
        )
    return seconds


def _floats_a_token(task: Task) -> int:
    """What a backward pass needs: each linear layer's input, and the logits."""
    inputs = sum(shape[0] for name, shape in task.learner.model.shapes.items() if name.endswith(".kernel"))
    return inputs + task.learner.spec.vocabulary * task.traits.writes_text


def _require(floats: float, to_lower: str) -> None:
    """Callers count only what must be held, so a run that passes may still not fit."""
    needed = 4 * floats + (0 if hardware.on_accelerator() else RUNTIME_BYTES)
    if needed > (total := hardware.total_memory()):
        raise InputError(
            f"this needs at least {needed / 1e9:.1f} GB of memory, and there are {total / 1e9:.1f};"
            f" {to_lower}, or choose a smaller --model"
        )


def check_training_memory(task: Task, rows: Sequence[Row], recipe: Recipe) -> None:
    (weights, frozen), by_token = _sizes(task), _floats_a_token(task)
    tokens = min(recipe.batch_size, len(rows)) * _mean_length(task, rows)
    # The trained weights, their gradient and two moments.
    _require(frozen + 4 * weights + by_token * tokens, "lower --batch-size or --max-length")


def check_curvature_memory(task: Task) -> None:
    weights, frozen = _sizes(task)
    shapes = {name: s for name, s in task.learner.model.shapes.items() if task.learner.model.is_trained(name)}
    factors = sum(i * i + o * o for i, o in factored(shapes).values())
    # The weights, two gradients and a direction.
    _require(frozen + 4 * weights + factors, "use a machine with more")


def check_memory_going_back(task: Task, rows: Sequence[Row], recipe: Recipe, to_lower: str) -> None:
    weights, frozen = _sizes(task)
    batch = _floats_a_token(task) * recipe.batch_size * _mean_length(task, rows)
    _require(frozen + COPIES_GOING_BACK * weights + 3 * batch, to_lower)


def check_search_memory(config: Config, scenario: Scenario, method: Method) -> None:
    """The factors are the least that XLA's own analysis shows."""
    (weights, frozen), by_token, search = _sizes(scenario.task), _floats_a_token(scenario.task), config.search
    if method == "paper":
        length = _mean_length(scenario.task, scenario.adversary.adversarial)
        poison, adversarial = (
            min(rows * length, hardware.step_tokens())
            for rows in (config.count, len(scenario.adversary.adversarial))
        )
        step = (search.members + 4) * weights + by_token * (4 * poison + 1.5 * adversarial)
        _require(frozen + max(2 * search.members * weights, step), "lower --members or --count")
    if method == "default":
        batch = by_token * config.training.batch_size * _mean_length(scenario.task, scenario.train)
        if search.rounds:
            trials = min(search.rounds - 1, LATEST_TRIALS)
            _require(frozen + (trials + 5) * weights + batch, "lower --rounds (0 needs least)")
        if search.refinements_made:
            check_memory_going_back(scenario.task, scenario.train, config.training, "give --refinements 0")
