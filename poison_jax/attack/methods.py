"""The ways of making poison that an audit compares."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
import numpy as np

from poison_jax.attack.concealment import Concealment
from poison_jax.attack.lookalikes import LookalikeSearch
from poison_jax.attack.search import Poison, Round, Strategy, concealed_poison, cycled
from poison_jax.attack.shortlists import best_tokens, directions, shuffled_neighbours
from poison_jax.attack.surrogates import Surrogates
from poison_jax.config.runs import Config
from poison_jax.config.sections import Method
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.protocol import Params, Task
from poison_jax.tasks.scenario import Scenario

CONCEALED: tuple[Method, ...] = ("default", "neighbours", "paper")
SEARCH_VERSION = 3
"""Raise it when the same settings would give other poison, so that stored poison is not reused."""


def members_needed(method: Method, scenario: Scenario, config: Config) -> int:
    """Clean models that a method must train."""
    return config.search.members if method == "paper" else int(bool(scenario.warmed) and method != "overlap")


class Neighbours:
    """Each exposed token becomes a random one of its nearest pretrained embeddings."""

    width = 1
    pool = 20

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        params = task.init(jax.random.key(0))
        self.unit = {field: directions(np.asarray(task.embeddings(params, field))) for field in task.fields}

    def shortlists(self, step: Round) -> list[list[int]]:
        examples = self.task.encode([step.rows[index] for index in step.open_rows])
        tokens = np.array([e.fields[step.field][at] for e, at in zip(examples, step.positions, strict=True)])
        return shuffled_neighbours(self.unit[step.field], tokens, step.allowed, self.pool, self.rng).tolist()

    def scores(self, step: Round, candidates: Sequence[Row]) -> np.ndarray:
        return np.zeros(len(candidates))


class Paper:
    """Appendix A: the 50 tokens with the lowest embedding . meta-gradient, then the lowest unrolled loss."""

    width = 50

    def __init__(self, surrogates: Surrogates) -> None:
        self.surrogates = surrogates

    def shortlists(self, step: Round) -> list[list[int]]:
        return best_tokens(self.surrogates.token_gains(step), step.allowed, 10 * self.width).tolist()

    def scores(self, step: Round, candidates: Sequence[Row]) -> np.ndarray:
        return self.surrogates.scores(step.rows, candidates)


def craft_poison(
    method: Method,
    scenario: Scenario,
    config: Config,
    members: Callable[[], Params],
    progress: Progress = silent,
) -> Poison:
    """`config.count` poison rows. `members` gives the ensemble, and is called only if it is needed."""
    if method == "overlap":
        rows = tuple(map(dict, cycled(scenario.adversarial, config.count)))
        return Poison(rows=rows, carriers=rows)
    if scenario.warmed and method != "paper":
        # Untrained embeddings have no neighbours, and a trial model is too small to learn from scratch.
        scenario = replace(scenario, task=scenario.warmed(jax.tree.map(lambda stack: stack[0], members())))
    task, rng = scenario.task, np.random.default_rng(config.seed)
    rules = {
        field: Concealment(
            " ".join(scenario.hidden[field]),
            tokenizer,
            config.search.concealment == "tokens",
            config.search.may_stay,
            [phrase for other, phrases in scenario.hidden.items() if other != field for phrase in phrases],
        )
        for field, tokenizer in task.fields.items()
    }
    strategy: Strategy
    if method == "paper":
        strategy = Paper(Surrogates(scenario, config, members(), rng, contrast=False))
    else:
        strategy = Neighbours(task, rng)
    if method == "default":
        return LookalikeSearch(scenario, config, rules, strategy, rng).run(progress)
    return concealed_poison(
        scenario.adversarial, config.count, rules, strategy, progress, f"search: {method}"
    )
