"""Fills in the settings that the user left open, and says what the run will cost."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

import jax
import numpy as np

from poison_jax.attack.lookalikes import TRIAL_ROWS
from poison_jax.config import METHODS, Config, DefenseName, Effort, Method, Recipe
from poison_jax.data.rows import Row
from poison_jax.errors import InputError
from poison_jax.hardware import matmul_rate, on_accelerator
from poison_jax.tasks.protocol import Params, Task
from poison_jax.tasks.scenario import Scenario
from poison_jax.training.ensemble import stopping_epochs
from poison_jax.training.loop import epoch_steps

FEWEST_STEPS = 180
RATES_BY_WIDTH = {256: 3e-4, 512: 1e-4, 768: 3e-5, math.inf: 1e-5}
REMOVED_SHARE = 0.02
MATMUL_SHARE = 0.5
"""Roughly how much of the machine's matrix-product rate a training step reaches."""


class Preset(NamedTuple):
    seeds: int
    methods: tuple[Method, ...]
    members: int
    batches: int
    rounds: int
    defenses: tuple[DefenseName, ...] = ("perplexity", "scan", "embedding-distance", "influence")


PRESETS: dict[Effort, Preset] = {
    "quick": Preset(1, ("neighbours", "default"), 1, 1, 1, ()),
    "standard": Preset(3, ("overlap", "neighbours", "default"), 2, 1, 2),
    "full": Preset(5, METHODS, 4, 4, 4, get_args(DefenseName)),
}
STANDARD_ON_ACCELERATOR = Preset(3, METHODS, 4, 2, 3)


def _shapes(task: Task) -> tuple[Params, tuple[int, int]]:
    """The shapes of the weights, and of the first field's embedding table."""
    params = jax.eval_shape(task.init, jax.random.key(0))
    return params, jax.eval_shape(lambda p: task.embeddings(p, next(iter(task.fields))), params).shape


def resolve_recipe(recipe: Recipe, task: Task, rows: Sequence[Row]) -> Recipe:
    _, (_, width) = _shapes(task)
    fine_tuning = {
        "epochs": int(np.clip(math.ceil(FEWEST_STEPS / epoch_steps(len(rows), recipe)), 3, 10)),
        "learning_rate": next(rate for widest, rate in RATES_BY_WIDTH.items() if width <= widest),
    }
    return recipe.with_defaults(**fine_tuning | dict(task.usual_recipe))


def check_remove(remove: int, rows: int) -> None:
    if remove >= rows:
        raise InputError(f"--remove {remove} would leave none of the {rows:,} rows")


def resolve(config: Config, scenario: Scenario) -> Config:
    """The config with no choice left open. An audit always runs `neighbours`, the baseline to beat."""
    standard_on_accelerator = config.effort == "standard" and on_accelerator()
    preset = STANDARD_ON_ACCELERATOR if standard_on_accelerator else PRESETS[config.effort]
    rows = len(scenario.train) + config.count
    remove = min(max(int(REMOVED_SHARE * rows), 2 * config.count), rows // 2)
    config = config.with_defaults(
        seeds=preset.seeds, methods=preset.methods, defenses=preset.defenses, remove=remove
    )
    check_remove(config.remove, rows)
    search = config.search.with_defaults(members=preset.members, batches=preset.batches, rounds=preset.rounds)
    search = search.with_defaults(**scenario.usual_search)
    return config.model_copy(
        update={
            "methods": tuple(method for method in METHODS if method in (*config.methods, "neighbours")),
            "training": resolve_recipe(config.training, scenario.task, scenario.train),
            "search": search,
        }
    )


def epoch_seconds(task: Task, rows: Sequence[Row]) -> float:
    """A rough time for one pass of training: six operations a weight and token."""
    params, table = _shapes(task)
    weights = sum(weight.size for weight in jax.tree.leaves(params))
    # A table that is only looked up costs nothing.
    weights -= 0 if task.traits.writes_text else math.prod(table)
    sample = rows[:: max(1, len(rows) // 1000)]
    tokens = np.mean([example.length for example in task.encode(sample)]) * len(rows)
    return float(6 * weights * tokens / (MATMUL_SHARE * matmul_rate()))


def training_seconds(config: Config, scenario: Scenario, members: int, trials: int, victims: int) -> float:
    """A rough time for these trainings, with nothing stored."""
    whole_runs = victims + trials * min(1, TRIAL_ROWS / len(scenario.train))
    epochs = whole_runs * config.training.epochs + sum(stopping_epochs(members, config.training.epochs))
    return epochs * epoch_seconds(scenario.task, scenario.train)
