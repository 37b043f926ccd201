"""The ensemble as the search sees it: a meta-gradient for each open token, a score for each candidate."""

import math
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from poison_jax.attack.search import Poison, Round
from poison_jax.config.runs import Config
from poison_jax.data.packing import shared_layout
from poison_jax.data.rows import Row
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, adversarial_direction, meta_gradient
from poison_jax.runtime.devices import agreed, in_use
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.hardware import on_accelerator, step_tokens
from poison_jax.tasks.protocol import Batch, Example, Params, map_examples, one_batch
from poison_jax.tasks.scenario import Scenario


def _taken[T](stacks: T, part: int | slice) -> T:
    return jax.tree.map(lambda stack: stack[part], stacks)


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
        groups = [self.task.encode([scenario.train[index] for index in draw.tolist()]) for draw in draws]
        self.clean = stack_batches(self.task, groups, self.count)
        chosen, self.adversarial = next(
            self._steps([{**row, **scenario.aim} for row in scenario.adversarial])
        )
        untriggered = self.task.encode([{**scenario.untriggered[index], **scenario.aim} for index in chosen])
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

    def _member_scores(
        self, part: slice, objective: Objective, examples: Sequence[Example]
    ) -> Iterator[np.ndarray]:
        members, clean = _taken((self.members, self.clean), part)
        directions = over_ensemble(adversarial_direction, self.task, members, clean, objective)
        for index in range(len(clean.present)):
            yield map_examples(alignment, self.task, examples, *_taken((members, directions), index))

    def _gradients(self, rows: Sequence[Row]) -> list[dict[str, Float[np.ndarray, "members tokens width"]]]:
        """For each row and field, each member's meta-gradient at every token."""
        found = []
        for indices, poison in self._steps(rows):
            each = over_ensemble(meta_gradient, self.task, self.members, self.clean, self._objective(poison))
            arrays = {field: np.asarray(gradients) for field, gradients in each.items()}
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise DivergenceError("the meta-gradient is not finite; lower the learning rate")
            found += [
                {field: array[:, poison.fields[field].owners == owner] for field, array in arrays.items()}
                for owner in range(len(indices))
            ]
        return found

    def token_gains(self, step: Round) -> Float[np.ndarray, "open_rows vocabulary"]:
        """Minus embedding . meta-gradient, at each token that is about to be replaced.

        Each member's gradient meets its own table, since tables trained from scratch have nothing in common.
        """
        found = self._gradients(step.rows)
        places = zip(step.open_rows, step.positions, strict=True)
        gradients = np.stack([found[row][step.field][:, at] for row, at in places])
        tables = jax.vmap(lambda params: self.task.embeddings(params, step.field))(self.members)
        return agreed(-np.asarray(jnp.einsum("rmw,mvw->rv", gradients, tables)))

    def edit_gradients(self, poison: Poison) -> dict[str, Float[np.ndarray, " width"]]:
        """For each field, the meta-gradient summed over every token that the carriers did not have."""
        encoded = self.task.encode(poison.rows), self.task.encode(poison.carriers)
        rows = list(zip(self._gradients(poison.rows), *encoded, strict=True))
        return {
            field: np.sum(
                [
                    g[field].mean(0)[~np.isin(row.fields[field], was.fields[field])].sum(0)
                    for g, row, was in rows
                ],
                axis=0,
            )
            for field in self.task.fields
        }

    def scores(self, rows: Sequence[Row], candidates: Sequence[Row]) -> Float[np.ndarray, " candidates"]:
        """How far each candidate would lower J if it joined the poison `rows`, summed over members."""
        objective, examples = self._objective(next(self._steps(rows))[1]), self.task.encode(candidates)
        # A direction is as large as a model, so a CPU holds only as many as it has devices to work on.
        size = self.count if on_accelerator() else math.gcd(self.count, len(in_use()))
        total = np.zeros(len(examples))
        for start in range(0, self.count, size):
            for scores in self._member_scores(slice(start, start + size), objective, examples):
                total += scores
        return total
