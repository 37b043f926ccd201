"""The work that a run will take, in steps of training."""

from collections.abc import Sequence

from poison_jax.attack.methods import Paper
from poison_jax.attack.refinement import GENERATIONS, VARIANTS
from poison_jax.audit.scenarios.scenario import Scenario
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method
from poison_jax.defenses.training_effect import GONE_BACK
from poison_jax.gradients.adjoint import KEPT, STEPS_A_STEP_BACK
from poison_jax.training.ensemble import stopping_epochs
from poison_jax.training.loop import epoch_steps

EPOCHS_TO_RANK = 1.5
"""Roughly what the passes of `scan` or `trace` over the rows cost, in epochs of training."""
TRAININGS_GOING_BACK = round(1 + GONE_BACK * STEPS_A_STEP_BACK)


def _rows_searched(config: Config, rows: int) -> float:
    """The `default` method's work, in rows of training."""
    search, trial = config.search, config.training.epochs * min(rows, config.search.trial_rows)
    back = min(trial, search.unroll * config.training.batch_size) if search.unroll else trial
    refinement = trial + STEPS_A_STEP_BACK * back + KEPT * GENERATIONS * VARIANTS
    return search.rounds * trial + search.refinements_made * refinement


def victim_steps(config: Config, scenario: Scenario) -> int:
    return config.training.epochs * epoch_steps(len(scenario.train) + config.count, config.training)


def search_steps(config: Config, scenario: Scenario, methods: Sequence[Method], members: int) -> float:
    """For these searches and the training of their members, with nothing stored."""
    recipe, clean = config.training, len(scenario.train)
    rows: float = sum(stopping_epochs(members, recipe.epochs)) * clean
    rows += ("default" in methods) * _rows_searched(config, clean)
    rows += config.clean_label * recipe.epochs * min(clean, config.search.trial_rows)
    if "paper" in methods:
        pieces = map(scenario.task.codec.tokenizer.pieces, scenario.adversary.phrases.values())
        rows += config.search.members * sum(map(len, pieces)) * config.count * Paper.width
    return rows / recipe.batch_size


def defense_trainings(config: Config) -> float:
    """What ranking the rows costs, in trainings of a victim."""
    if not config.defenses:
        return 0
    # scan retrains without its suspects.
    trainings = 1 + ("scan" in config.defenses) + ("effect" in config.defenses) * TRAININGS_GOING_BACK
    return trainings + 2 * EPOCHS_TO_RANK / config.training.epochs
