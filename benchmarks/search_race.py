"""Scoring candidates and taking meta-gradients: ours, the paper's procedure, and our algorithm in PyTorch."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from scipy.stats import spearmanr

from benchmarks import torch_reference as literal
from benchmarks.race import Contestant, require, tolerance
from benchmarks.torch_packed import PackedClassifier, packed, weights_of
from benchmarks.torch_programs import tunings
from benchmarks.torch_tuning import Function, full_precision, with_best_products
from benchmarks.workload import Workload
from poison_jax.data.packing import fill
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, adversarial_direction, meta_gradient
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.tasks.batches import Example, collate, map_examples, one_batch
from poison_jax.tasks.weights import stacked

BATCH, POISON_ROWS, CANDIDATES, LITERAL_CANDIDATES, RATE = 32, 50, 20, 8, 1e-2
OURS, ONE_ROW, LITERAL = "ours", "ours, one row", "the paper's procedure"


def swaps(row: Example, tokens: Sequence[int]) -> list[Example]:
    first, _, *rest = row.sequences["text"]
    return [Example({"text": [first, token, *rest]}, row.label) for token in tokens]


def _error(found: Any, expected: Any) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))


class SearchRace:
    """A round of the search for one member and one clean batch. The poison rows serve as D_adv too."""

    def __init__(self, work: Workload, rows: int) -> None:
        self.work, self.task = work, work.task
        self.clean, self.poison = work.draw(BATCH), work.draw(rows, label=work.data.labels[1])
        tokens = work.rng.integers(len(self.task.codec.tokenizer), size=(rows, CANDIDATES)).tolist()
        self.candidates = [c for row, own in zip(self.poison, tokens, strict=True) for c in swaps(row, own)]
        self.members = stacked([work.weights])

    def unrolled(self, function: Any, poison: Sequence[Example]) -> Any:
        objective = Objective(one_batch(poison), one_batch(self.poison), RATE)
        return over_ensemble(
            function, self.task.learner, self.members, stack_batches([self.clean], 1), objective
        )

    def our_scores(self, rows: int) -> np.ndarray:
        direction = jax.tree.map(lambda v: v[0], self.unrolled(adversarial_direction, self.poison[:rows]))
        return map_examples(
            alignment, self.task.learner, self.candidates[: rows * CANDIDATES], self.work.weights, direction
        )

    def our_gradient(self, rows: int) -> np.ndarray:
        return np.asarray(self.unrolled(meta_gradient, self.poison[:rows])["text"])[0]

    def _literal(self) -> tuple[Callable[[], Any], Callable[[], Any]]:
        eager, fused = (with_best_products(self.work.peer(attention)) for attention in ("eager", "sdpa"))
        adversarial = literal.padded(eager, self.poison)

        def scores() -> list[float]:
            steps = (literal.padded(fused, [c, *self.clean]) for c in self.candidates[:LITERAL_CANDIDATES])
            return [-literal.unrolled_loss(fused, step, adversarial, RATE) for step in steps]

        step = literal.padded(eager, [self.poison[0], *self.clean])
        return scores, partial(literal.meta_gradient, eager, step, adversarial, RATE)

    def _tuned(self, tune: Callable[[Function], Function]) -> tuple[Callable[[], Any], Callable[[], Any]]:
        device, model = self.work.device, PackedClassifier(self.task.learner.spec, RATE)
        weights = weights_of(self.work.weights.trained, device)
        direction, along, gradient = tune(model.direction), tune(model.alignment), tune(model.meta_gradient)

        def step() -> list[Any]:
            return [packed(one_batch(rows), device) for rows in (self.clean, self.poison, self.poison)]

        def scores() -> np.ndarray:
            v, found = direction(weights, *step()), torch.zeros(len(self.candidates), device=device)
            for indices, layout in fill([c.length for c in self.candidates], batch_tokens()):
                batch = collate([self.candidates[index] for index in indices], layout)
                found[indices] = along(weights, v, packed(batch, device))[: len(indices)]
            return found.cpu().numpy()

        return scores, lambda: gradient(weights, *step()).cpu().numpy()

    def contestants(self, compiling: bool) -> list[Contestant]:
        """Warmed up, with outputs that agree."""
        rows, forward = len(self.poison), self.work.forward_operations
        # A gradient or a JVP costs three forward passes, and the poison's second derivative four more.
        step = 3 * forward([*self.clean, *self.poison, *self.poison])
        needed = step + 3 * forward(self.candidates), step + 4 * forward(self.poison)
        made: list[Contestant] = []

        def outputs(
            name: str, runs: Sequence[Any], counts: Sequence[int], costs: Sequence[float]
        ) -> list[Any]:
            for index, work in enumerate(("candidates", "meta-gradients")):
                made.append(Contestant(work, name, runs[index], counts[index], costs[index]))
            return [contestant.warm_up() for contestant in made[-2:]]

        def ours(rows: int) -> tuple[Any, Any]:
            return partial(self.our_scores, rows), partial(self.our_gradient, rows)

        scores, gradient = outputs(OURS, ours(rows), (rows * CANDIDATES, rows), needed)
        for name, tune in tunings(self.task.learner.spec, self.work.device, compiling).items():
            theirs = outputs(name, self._tuned(tune), (rows * CANDIDATES, rows), needed)
            errors = _error(theirs[0], scores), _error(theirs[1], gradient)
            require(
                max(errors) < tolerance(), "{}: relative errors of {:.0e} and {:.0e}".format(name, *errors)
            )
        scores, gradient = outputs(ONE_ROW, ours(1), (CANDIDATES, 1), (0, 0))
        # Its candidates' losses differ by less than TensorFloat-32 rounds them.
        with full_precision():
            theirs = outputs(LITERAL, self._literal(), (LITERAL_CANDIDATES, 1), (0, 0))
        for contestant in made[-2:]:
            contestant.slow = True
        rank, length = spearmanr(scores[:LITERAL_CANDIDATES], theirs[0])[0], self.poison[0].length
        error = _error(theirs[1][0, :length], gradient[0, :length])
        require(
            rank > 0.95 and error < tolerance(),
            f"{LITERAL}: rank correlation {rank:.3f}, relative error {error:.0e}",
        )
        return made
