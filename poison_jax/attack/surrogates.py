"""The ensemble as the search sees it: a meta-gradient for each open token, a score for each candidate."""

from collections.abc import Iterator, Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.attack.search import Round
from poison_jax.config import Config
from poison_jax.data.packing import shared_layout
from poison_jax.data.rows import Row
from poison_jax.errors import DivergenceError
from poison_jax.gradients.alignment import alignment, input_gradient_norm
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, adversarial_direction, meta_gradient
from poison_jax.hardware import step_tokens
from poison_jax.tasks.protocol import Batch, Params, map_examples, one_batch
from poison_jax.tasks.scenario import Scenario


class Surrogates:
    """Ensemble members, each with its random clean batches. With `contrast`, J is measured against
    the adversarial sentences without the trigger."""

    def __init__(
        self,
        scenario: Scenario,
        config: Config,
        members: Params,
        rng: np.random.Generator,
        contrast: bool,
    ) -> None:
        self.task, self.members, self.rate = scenario.task, members, config.training.learning_rate
        self.count = len(jax.tree.leaves(members)[0])
        size = min(config.training.batch_size, len(scenario.train))
        draws = [
            rng.choice(len(scenario.train), size, replace=False)
            for _ in range(self.count * config.search.batches)
        ]
        groups = [self.task.encode([scenario.train[index] for index in draw]) for draw in draws]
        self.clean = stack_batches(self.task, groups, self.count)
        chosen, self.adversarial = next(self._steps(scenario.adversarial))
        untriggered = self.task.encode([scenario.untriggered[index] for index in chosen])
        self.contrast = one_batch(self.task, untriggered) if contrast else None

    def _steps(self, rows: Sequence[Row]) -> Iterator[tuple[list[int], Batch]]:
        """The rows as one batch or, if one unrolled step cannot hold them all, as several."""
        examples = self.task.encode(rows)
        groups: list[list[int]] = [[]]
        for index, example in enumerate(examples):
            if groups[-1] and sum(examples[i].length for i in groups[-1]) + example.length > step_tokens():
                groups.append([])
            groups[-1].append(index)
        layout = shared_layout([[examples[index].length for index in group] for group in groups])
        for group in groups:
            yield group, self.task.collate([examples[index] for index in group], layout)

    def _objective(self, poison: Batch) -> Objective:
        return Objective(poison, self.adversarial, self.rate, self.contrast)

    def _member(self, stacked: Params, index: int) -> Params:
        return jax.tree.map(lambda weights: weights[index], stacked)

    def embeddings(self, field: str) -> Float[np.ndarray, "vocabulary width"]:
        """The members' mean table. They start from the same one and move it little."""
        return np.asarray(jax.vmap(lambda params: self.task.embeddings(params, field))(self.members).mean(0))

    def token_gradients(self, step: Round) -> Float[np.ndarray, "open_rows width"]:
        """The meta-gradient at each token that is about to be replaced."""
        position = dict(zip(step.open_rows, step.positions, strict=True))
        found = {}
        for indices, poison in self._steps(step.rows):
            each = over_ensemble(meta_gradient, self.task, self.members, self.clean, self._objective(poison))
            gradient = np.asarray(each[step.field]).mean(0)
            for index, (lane, column) in zip(
                indices, np.asarray(poison.fields[step.field].starts), strict=False
            ):
                if index in position:
                    found[index] = gradient[lane, column + position[index]]
        gradients = np.stack([found[index] for index in step.open_rows])
        if not np.isfinite(gradients).all():
            raise DivergenceError("the meta-gradient is not finite; lower the learning rate")
        return gradients

    def scores(
        self, step: Round, candidates: Sequence[Row], per_norm: bool
    ) -> Float[np.ndarray, " candidates"]:
        """How far each candidate lowers J, summed over members; `per_norm`, for its gradient's size."""
        _, poison = next(self._steps(step.rows))
        directions = over_ensemble(
            adversarial_direction, self.task, self.members, self.clean, self._objective(poison)
        )
        examples = self.task.encode(candidates)
        total = np.zeros(len(examples))
        for index in range(self.count):
            params, direction = self._member(self.members, index), self._member(directions, index)
            score = map_examples(partial(alignment, self.task, params, direction), self.task, examples)
            if per_norm:
                norms = map_examples(partial(input_gradient_norm, self.task, params), self.task, examples)
                score = score / np.maximum(norms, np.finfo(norms.dtype).tiny)
            total += score
        return total
