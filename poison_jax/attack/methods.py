"""The ways of making poison that an audit compares."""

from collections.abc import Callable, Sequence

import jax
import numpy as np

from poison_jax.attack.concealment import Concealment
from poison_jax.attack.search import Poison, Round, Strategy, concealed_poison, cycled
from poison_jax.attack.shortlists import best_tokens, directions, shuffled_neighbours
from poison_jax.attack.surrogates import Surrogates
from poison_jax.config import Config, Method
from poison_jax.data.rows import Row
from poison_jax.progress import Progress, silent
from poison_jax.tasks.protocol import Params, Task
from poison_jax.tasks.scenario import Scenario

CONCEALED: tuple[Method, ...] = ("default", "neighbours", "paper")
USES_ENSEMBLE = frozenset({"paper", "default"})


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
        gains = -self.surrogates.token_gradients(step) @ self.surrogates.embeddings(step.field).T
        return best_tokens(gains, step.allowed, 10 * self.width).tolist()

    def scores(self, step: Round, candidates: Sequence[Row]) -> np.ndarray:
        return self.surrogates.scores(step, candidates, per_norm=False)


class Guided(Neighbours):
    """`default`: each row draws some near neighbours, the meta-gradient drops the worst, and the
    unrolled score picks one.

    The meta-gradient is a first-order estimate, so it is trusted only near the token it was taken at.
    Scores are per unit of gradient, since clipping and Adam take a gradient's size away.
    """

    drawn = 6
    width = 4

    def __init__(self, task: Task, rng: np.random.Generator, surrogates: Surrogates) -> None:
        super().__init__(task, rng)
        self.surrogates = surrogates

    def shortlists(self, step: Round) -> list[list[int]]:
        tokens = np.array(super().shortlists(step))
        drawn = tokens[:, : self.drawn]
        costs = np.einsum("rtw,rw->rt", self.unit[step.field][drawn], self.surrogates.token_gradients(step))
        tokens[:, : self.drawn] = np.take_along_axis(drawn, costs.argsort(-1), -1)
        return tokens.tolist()

    def scores(self, step: Round, candidates: Sequence[Row]) -> np.ndarray:
        return self.surrogates.scores(step, candidates, per_norm=True)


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
    task, rng = scenario.task, np.random.default_rng(config.seed)
    strategy: Strategy
    if method == "neighbours":
        strategy = Neighbours(task, rng)
    elif method == "paper":
        strategy = Paper(Surrogates(scenario, config, members(), rng, contrast=False))
    else:
        strategy = Guided(task, rng, Surrogates(scenario, config, members(), rng, contrast=True))
    rules = {
        field: Concealment(
            scenario.trigger,
            tokenizer,
            config.search.concealment == "tokens",
            config.search.may_stay,
        )
        for field, tokenizer in task.fields.items()
    }
    return concealed_poison(
        scenario.adversarial, config.count, rules, strategy, progress, f"search: {method}"
    )
