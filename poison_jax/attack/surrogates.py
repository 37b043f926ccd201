"""The ensemble as the search sees it: a meta-gradient for each open token, a score for each candidate."""

from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.attack.adversary import Adversary, Budget
from poison_jax.attack.search import Round
from poison_jax.data.packing import shared_layout
from poison_jax.data.rows import Row
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, meta_gradient
from poison_jax.gradients.scores import candidate_scores, token_gains
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.hardware import step_tokens
from poison_jax.tasks.batches import Batch, collate
from poison_jax.tasks.weights import Weights


class Surrogates:
    """Ensemble members, each with its random clean batches."""

    def __init__(
        self, adversary: Adversary, budget: Budget, members: Weights, rng: np.random.Generator
    ) -> None:
        self.task, self.members, self.rate = adversary.task, members, budget.recipe.learning_rate
        count, train, encode = (
            len(jax.tree.leaves(members.trained)[0]),
            adversary.train,
            self.task.codec.encode,
        )
        size = min(budget.recipe.batch_size, len(train))
        draws = [rng.choice(len(train), size, replace=False) for _ in range(count * budget.search.batches)]
        self.clean = stack_batches(
            [encode([train[index] for index in draw.tolist()]) for draw in draws], count
        )
        _, self.adversarial = next(self._steps([{**row, **adversary.aim} for row in adversary.adversarial]))

    def _steps(self, rows: Sequence[Row]) -> Iterator[tuple[list[int], Batch]]:
        """The rows as one batch or, if one unrolled step cannot hold them all, as several."""
        examples = self.task.codec.encode(rows)
        groups: list[list[int]] = [[]]
        for index, example in enumerate(examples):
            if groups[-1] and sum(examples[i].length for i in groups[-1]) + example.length > step_tokens():
                groups.append([])
            groups[-1].append(index)
        layout = shared_layout([[examples[index].length for index in group] for group in groups])
        for group in groups:
            yield group, collate([examples[index] for index in group], layout)

    def _objective(self, poison: Batch) -> Objective:
        return Objective(poison, self.adversarial, self.rate)

    def _gradients(self, rows: Sequence[Row]) -> list[dict[str, Float[np.ndarray, "members tokens width"]]]:
        """For each row and sequence, each member's meta-gradient at every token."""
        found = []
        for indices, poison in self._steps(rows):
            each = over_ensemble(
                meta_gradient, self.task.learner, self.members, self.clean, self._objective(poison)
            )
            arrays = {name: np.asarray(gradients) for name, gradients in each.items()}
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise DivergenceError("the meta-gradient is not finite; lower the learning rate")
            found += [
                {name: array[:, poison.sequences[name].owners == owner] for name, array in arrays.items()}
                for owner in range(len(indices))
            ]
        return found

    def token_gains(self, step: Round) -> Float[np.ndarray, "open_rows vocabulary"]:
        """Minus embedding . meta-gradient, at each token that is about to be replaced."""
        found, gradients = self._gradients(step.rows), []
        for row, character in zip(step.open_rows, step.characters, strict=True):
            span = self.task.codec.span(step.rows[row], step.field)
            gradients.append(found[row][span.sequence][:, span.position(character)])
        return token_gains(np.stack(gradients), self.task.embeddings(self.members))

    def scores(self, rows: Sequence[Row], candidates: Sequence[Row]) -> Float[np.ndarray, " candidates"]:
        """How far each candidate would lower J if it joined the poison `rows`."""
        objective, examples = self._objective(next(self._steps(rows))[1]), self.task.codec.encode(candidates)
        return candidate_scores(self.task.learner, self.members, self.clean, objective, examples)
