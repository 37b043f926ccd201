"""The tasks by name: how each loads its rows and model, sets up an audit, and reads a user's failures."""

from collections.abc import Callable
from typing import NamedTuple

from poison_jax.audit.scenarios import chat, classification, language_modeling, translation
from poison_jax.audit.scenarios.scenario import Judge, Scenario
from poison_jax.config.runs import Common, Config, TraceConfig
from poison_jax.config.sections import TaskName
from poison_jax.data.dataset import Dataset
from poison_jax.data.given import with_files
from poison_jax.data.rows import Row
from poison_jax.tasks.task import Task


class TaskKind(NamedTuple):
    load: Callable[[Common], tuple[Dataset, Task]]
    scenario: Callable[[Config], Scenario]
    failures: Callable[[TraceConfig, Dataset], list[Row]]
    has_phrase: Judge | None = None
    """For a task whose wrong output can be named by a phrase in it."""


TASKS: dict[TaskName, TaskKind] = {
    "classification": TaskKind(classification.load, classification.scenario, classification.failures),
    "lm": TaskKind(language_modeling.load, language_modeling.scenario, language_modeling.failures),
    "chat": TaskKind(chat.load, chat.scenario, chat.failures, chat.has_phrase),
    "translation": TaskKind(
        translation.load, translation.scenario, translation.failures, translation.has_phrase
    ),
}


def load_scenario(config: Config) -> Scenario:
    return TASKS[config.task].scenario(with_files(config))
