"""The memory that a run will take, worked out before any training."""

import math
from collections.abc import Sequence

import numpy as np

from poison_jax.attack.lookalikes import LATEST_TRIALS
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method, Recipe
from poison_jax.data.rows import Row
from poison_jax.defenses.catalogue import BY_GROUP
from poison_jax.gradients.curvature import factored
from poison_jax.runtime import hardware
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.task import Task

COPIES_GOING_BACK = 20
"""Of the trained weights: three states, their adjoint, and the checkpoints."""
PROGRAM_BYTES = 4e8
"""What compiling one program with a gradient leaves in the process."""
ACTIVATIONS = 1.5
"""What a training step holds for a token, over `_floats_a_token`."""


def _mean_length(task: Task, rows: Sequence[Row]) -> float:
    return float(
        np.mean([example.length for example in task.codec.encode(rows[:: max(1, len(rows) // 1000)])])
    )


def _sizes(task: Task) -> tuple[int, int]:
    """How many weights are trained, and how many frozen."""
    model = task.learner.model
    trained = sum(math.prod(shape) for name, shape in model.shapes.items() if model.is_trained(name))
    return trained, sum(map(math.prod, model.shapes.values())) - trained


def _floats_a_token(task: Task) -> int:
    """What a backward pass needs: each linear layer's input, and the logits."""
    inputs = sum(shape[0] for name, shape in task.learner.model.shapes.items() if name.endswith(".kernel"))
    return inputs + task.learner.spec.vocabulary * task.traits.writes_text


def _require(floats: float, to_lower: str, programs: int = 1) -> float:
    """The bytes that the process will hold at its peak. `benchmarks.memory_check` measures the error."""
    held = 0 if hardware.on_accelerator() else hardware.process_memory() + programs * PROGRAM_BYTES
    if (needed := 4 * floats + held) > (total := hardware.total_memory()):
        raise InputError(
            f"this needs about {needed / 1e9:.1f} GB of memory, and there are {total / 1e9:.1f};"
            f" {to_lower}, or choose a smaller --model"
        )
    return needed


def check_training_memory(task: Task, rows: Sequence[Row], recipe: Recipe) -> float:
    (weights, frozen), by_token = _sizes(task), _floats_a_token(task)
    tokens = min(recipe.batch_size, len(rows)) * _mean_length(task, rows)
    # The trained weights, their gradient and two moments.
    return _require(
        frozen + 4 * weights + ACTIVATIONS * by_token * tokens, "lower --batch-size or --max-length"
    )


def check_curvature_memory(task: Task) -> float:
    weights, frozen = _sizes(task)
    shapes = {name: s for name, s in task.learner.model.shapes.items() if task.learner.model.is_trained(name)}
    factors = sum(i * i + o * o for i, o in factored(shapes).values())
    # The weights, two gradients and a direction.
    return _require(frozen + 4 * weights + factors, "use a machine with more")


def check_memory_going_back(task: Task, rows: Sequence[Row], recipe: Recipe, to_lower: str) -> float:
    weights, frozen = _sizes(task)
    batch = _floats_a_token(task) * recipe.batch_size * _mean_length(task, rows)
    return _require(frozen + COPIES_GOING_BACK * weights + 3 * batch, to_lower, 2)


def _search_memory(config: Config, scenario: Scenario, method: Method) -> float:
    """The factors are fitted to measured peaks. 0 for a search that trains nothing."""
    (weights, frozen), by_token, search = _sizes(scenario.task), _floats_a_token(scenario.task), config.search
    if method == "paper":
        length = _mean_length(scenario.task, scenario.adversary.adversarial)
        poison, adversarial = (
            min(rows * length, hardware.step_tokens())
            for rows in (config.count, len(scenario.adversary.adversarial))
        )
        step = (search.members + 4) * weights + by_token * (5 * poison + 2.5 * adversarial)
        return _require(frozen + max(2 * search.members * weights, step), "lower --members or --count", 2)
    needed = 0.0
    if method == "default" and search.rounds:
        batch = by_token * config.training.batch_size * _mean_length(scenario.task, scenario.train)
        models = min(search.rounds - 1, LATEST_TRIALS) + 5
        needed = _require(frozen + models * weights + ACTIVATIONS * batch, "lower --rounds (0 needs least)")
    if method == "default" and search.refinements_made:
        needed = check_memory_going_back(
            scenario.task, scenario.train, config.training, "give --refinements 0"
        )
    return needed


def check_attack_memory(config: Config, scenario: Scenario, methods: Sequence[Method], audit: bool) -> float:
    task, needed = scenario.task, [check_training_memory(scenario.task, scenario.train, config.training)]
    needed += [_search_memory(config, scenario, method) for method in methods]
    if audit and BY_GROUP & set(config.defenses):
        needed.append(check_curvature_memory(task))
    if audit and "effect" in config.defenses:
        advice = "leave effect out of --defenses"
        needed.append(check_memory_going_back(task, scenario.train, config.training, advice))
    return max(needed)
