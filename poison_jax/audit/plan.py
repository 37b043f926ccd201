"""Fills in the settings that the user left open."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import numpy as np

from poison_jax.attack.adversary import Budget
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.config.runs import Config
from poison_jax.config.sections import METHODS, DefenseName, Effort, Method, Recipe
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.hardware import on_accelerator
from poison_jax.tasks.task import Task
from poison_jax.training.loop import epoch_steps

FEWEST_STEPS = 180
RATES_BY_WIDTH = {256: 3e-4, 512: 1e-4, 768: 3e-5, math.inf: 1e-5}
LORA_FACTOR, HIGHEST_LORA_RATE = 10, 1e-3
REMOVED_SHARE = 0.02


class Preset(NamedTuple):
    seeds: int
    methods: tuple[Method, ...]
    members: int
    batches: int
    rounds: int
    trial_rows: int
    defenses: tuple[DefenseName, ...] = ("perplexity", "scan", "embedding-distance", "influence")


PRESETS: dict[Effort, Preset] = {
    "quick": Preset(1, ("overlap", "neighbours", "default"), 1, 1, 1, 1200, ()),
    "standard": Preset(3, ("overlap", "neighbours", "default"), 2, 1, 2, 1200),
    "full": Preset(5, METHODS, 4, 4, 10, 4000, get_args(DefenseName)),
}
STANDARD_ON_ACCELERATOR = Preset(3, METHODS, 4, 2, 10, 4000)


def resolve_recipe(recipe: Recipe, task: Task, rows: Sequence[Row]) -> Recipe:
    spec = task.learner.spec
    fine_tuning: dict[str, Any] = {
        "epochs": int(np.clip(math.ceil(FEWEST_STEPS / epoch_steps(len(rows), recipe)), 3, 10)),
        "learning_rate": next(rate for widest, rate in RATES_BY_WIDTH.items() if spec.width <= widest),
    }
    usual = fine_tuning | dict(task.usual_recipe)
    if spec.lora:
        usual["learning_rate"] = min(LORA_FACTOR * usual["learning_rate"], HIGHEST_LORA_RATE)
    return recipe.with_defaults(**usual)


def check_remove(remove: int, rows: int) -> None:
    if remove >= rows:
        raise InputError(f"--remove {remove} would leave none of the {rows:,} rows")


def resolve_counts(config: Config) -> Config:
    """A `count` that is given beside `counts` is one more of them. `count` then becomes the largest."""
    if not config.counts:
        return config
    given = [config.count] if "count" in config.model_fields_set else []
    counts = tuple(sorted({*config.counts, *given}))
    return config.model_copy(update={"counts": counts, "count": counts[-1]})


def resolve(config: Config, scenario: Scenario) -> Config:
    """The config with no choice left open.

    An audit always runs `overlap`, the positive control, and `neighbours`, the baseline to beat.
    """
    standard_on_accelerator = config.effort == "standard" and on_accelerator()
    preset = STANDARD_ON_ACCELERATOR if standard_on_accelerator else PRESETS[config.effort]
    rows = len(scenario.train) + config.count
    remove = min(max(int(REMOVED_SHARE * rows), 2 * config.count), rows // 2)
    config = config.with_defaults(
        seeds=preset.seeds,
        until_decided=config.effort == "standard"
        and not ("seeds" in config.model_fields_set or config.counts),
        methods=preset.methods,
        defenses=preset.defenses,
        remove=remove,
    )
    check_remove(config.remove, rows)
    search = config.search.with_defaults(**scenario.usual_search).with_defaults(
        members=preset.members, batches=preset.batches, rounds=preset.rounds, trial_rows=preset.trial_rows
    )
    return config.model_copy(
        update={
            "methods": tuple(
                method for method in METHODS if method in (*config.methods, "overlap", "neighbours")
            ),
            "training": resolve_recipe(config.training, scenario.task, scenario.train),
            "search": search,
        }
    )


def budget(config: Config) -> Budget:
    return Budget(config.count, config.seed, config.search, config.training)
