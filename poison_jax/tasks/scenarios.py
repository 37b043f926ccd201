"""The scenario that a config asks for."""

from poison_jax.config.runs import Config
from poison_jax.tasks.classification_scenario import classification_scenario
from poison_jax.tasks.lm_scenario import lm_scenario
from poison_jax.tasks.scenario import Scenario
from poison_jax.tasks.translation_scenario import translation_scenario

_BUILDERS = {
    "classification": classification_scenario,
    "lm": lm_scenario,
    "translation": translation_scenario,
}


def load_scenario(config: Config) -> Scenario:
    return _BUILDERS[config.task](config)
