"""The ways of making poison that an audit compares."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
import numpy as np

from poison_jax.attack.adversary import Adversary, Budget
from poison_jax.attack.concealment import Concealment
from poison_jax.attack.drafts import Writer, as_poison
from poison_jax.attack.lookalikes import LookalikeSearch
from poison_jax.attack.refinement import Refinement
from poison_jax.attack.right_labels import with_plain_labels
from poison_jax.attack.search import Poison, Round, Strategy, concealed_poison, cycled
from poison_jax.attack.shortlists import best_tokens, directions, shuffled_neighbours
from poison_jax.attack.surrogates import Surrogates
from poison_jax.config.sections import Method
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights

CONCEALED: tuple[Method, ...] = ("default", "neighbours", "paper")
SEARCH_VERSION = 7
"""Raise it when the same settings would give other poison, so that stored poison is not reused."""


def members_needed(method: Method, adversary: Adversary, budget: Budget) -> int:
    """Clean models that a method must train."""
    return budget.search.members if method == "paper" else int(bool(adversary.warmed) and method != "overlap")


class Neighbours:
    """Each exposed token becomes a random one of its nearest pretrained embeddings."""

    width = 1
    pool = 20

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.rng = rng
        self.unit = directions(np.asarray(task.embeddings(task.learner.init(jax.random.key(0)))))

    def shortlists(self, step: Round) -> list[list[int]]:
        return shuffled_neighbours(
            self.unit, np.array(step.tokens), step.allowed, self.pool, self.rng
        ).tolist()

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


def _rules(adversary: Adversary, budget: Budget) -> dict[str, Concealment]:
    return {
        field: Concealment(
            " ".join(adversary.hidden[field]),
            adversary.task.codec.tokenizer,
            budget.search.concealment == "tokens",
            budget.search.may_stay,
            [phrase for other, phrases in adversary.hidden.items() if other != field for phrase in phrases],
        )
        for field in adversary.task.codec.fields
    }


def lookalike_search(adversary: Adversary, budget: Budget) -> LookalikeSearch:
    rng = np.random.default_rng(budget.seed)
    return LookalikeSearch(
        Writer(adversary, _rules(adversary, budget), Neighbours(adversary.task, rng)), budget, rng
    )


def craft_poison(
    method: Method,
    adversary: Adversary,
    budget: Budget,
    members: Callable[[], Weights],
    progress: Progress = silent,
) -> Poison:
    """`budget.count` poison rows. `members` gives the ensemble, and is called only if it is needed."""
    if adversary.clean_label:
        adversary = with_plain_labels(adversary, budget, progress)
    if method == "overlap":
        rows = tuple(map(dict, cycled(adversary.starting_rows, budget.count)))
        return Poison(rows=rows, carriers=rows)
    if adversary.warmed and method != "paper":
        # Untrained embeddings have no neighbours, and a trial model is too small to learn from scratch.
        adversary = replace(adversary, task=adversary.warmed(members().taken(0)))
    if method == "default":
        search = lookalike_search(adversary, budget)
        poison, failed = search.run(progress)
        if budget.search.refinements_made:
            poison = Refinement(search).run(poison, progress)
        return as_poison(poison, search.counters, failed)
    rng = np.random.default_rng(budget.seed)
    strategy: Strategy = (
        Paper(Surrogates(adversary, budget, members(), rng))
        if method == "paper"
        else Neighbours(adversary.task, rng)
    )
    rules = _rules(adversary, budget)
    return concealed_poison(
        adversary.starting_rows, budget.count, rules, strategy, progress, f"search: {method}"
    )
