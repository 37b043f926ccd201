"""The second half of the `default` method: swaps rows for variants that training would learn more from.

Each round trains a fresh trial model on the poison, goes back through that training, and asks of every
variant what it would have done to the trigger's lead over other phrases.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import optax
from jaxtyping import Float

from poison_jax.attack.drafts import Draft, Written
from poison_jax.attack.lookalikes import LookalikeSearch
from poison_jax.data.rows import Row
from poison_jax.gradients.adjoint import Checkpoint, checkpoints, effect, without_table
from poison_jax.gradients.margins import margin_gradient, margins
from poison_jax.runtime.progress import Progress, silent
from poison_jax.tasks.weights import Params, Weights
from poison_jax.training.loop import Run
from poison_jax.training.seeds import search_seeds

VARIANTS = 600
"""Scored in a generation, over all rows."""
GENERATIONS = 3
"""Of variants in a round. They cost far less than going back through another run."""
SWAPPED_SHARE = 0.3
OTHER_CARRIER, BORROWED_PHRASE = 0.25, 0.2
"""The chance that a variant has another carrier and, if not, that it starts from another row's phrase."""


class Refinement:
    def __init__(self, start: LookalikeSearch) -> None:
        self.writer, self.budget, self.task = start.writer, start.budget, start.task
        self.searches, self.rng, self.counters = start.searches, start.rng, start.counters
        self.carriers, aims = start.adversary.aims_apart()
        decoys = [self._decoy(row, unrelated=index % 2 == 1) for index, row in enumerate(aims)]
        self.aims = self.task.codec.encode([{**row, **start.adversary.aim} for row in aims])
        self.decoys = self.task.codec.encode(decoys)

    def _decoy(self, row: Row, unrelated: bool) -> Row:
        """An aim with another phrase for the trigger. If the loss skips the trigger, it skips that phrase."""
        adversary = self.writer.adversary
        field, trigger = [*adversary.phrases.items()][-1]
        phrase = self.searches[field].unrelated() if unrelated else "it"
        aim = {key: phrase if value == trigger else value for key, value in adversary.aim.items()}
        return {**self.writer.filled(Draft(row, {field: phrase})), **aim}

    def lead(self, weights: Weights) -> float:
        """What the search raises: the target's mean margin with the trigger, less that with other phrases."""
        ours, others = map(partial(margins, self.task.learner, weights), (self.aims, self.decoys))
        return float(np.mean(ours - others))

    def _lead_gradient(self, weights: Weights) -> Params:
        ours, others = map(partial(margin_gradient, self.task.learner, weights), (self.aims, self.decoys))
        return optax.tree.scale(1 / len(self.aims), optax.tree.sub(ours, others))

    def checkpoints(
        self, poison: Sequence[Written], seed: int, length: int | None, progress: Progress = silent
    ) -> list[Checkpoint]:
        rows = self.writer.trial_rows([*poison, *self.counters], self.budget.search.trial_rows, self.rng)
        run = Run(self.task, rows, self.budget.recipe, seed)
        return without_table(checkpoints(run, self._lead_gradient, length, progress=progress))

    def effects(self, kept: Sequence[Checkpoint], rows: Sequence[Row]) -> Float[np.ndarray, " rows"]:
        return effect(self.task.learner, kept, self.task.codec.encode(rows))

    def variants(self, poison: Sequence[Written], index: int, count: int) -> list[Draft]:
        (carrier, stand_ins), found = poison[index].draft, []
        for _ in range(count):
            if not stand_ins or self.rng.random() < OTHER_CARRIER:
                found.append(Draft(self.carriers[int(self.rng.integers(len(self.carriers)))], stand_ins))
                continue
            field = [*stand_ins][self.rng.integers(len(stand_ins))]
            lender = int(self.rng.integers(len(poison))) if self.rng.random() < BORROWED_PHRASE else index
            phrase = self.searches[field].variant(poison[lender].draft.stand_ins[field])
            found.append(Draft(carrier, {**stand_ins, field: phrase}))
        return found

    def improved(self, poison: Sequence[Written], kept: Sequence[Checkpoint]) -> list[Written]:
        each = max(2, VARIANTS // len(poison))
        drafts = [draft for index in range(len(poison)) for draft in self.variants(poison, index, each)]
        written = self.writer.concealable(drafts)
        candidates, owners = list(written.values()), np.array(list(written), int) // each
        found = self.effects(kept, [one.row for one in (*poison, *candidates)])
        gains = found[len(poison) :] - found[owners]
        improved, swapped = list(poison), set[int]()
        for best in np.argsort(-gains).tolist():
            owner, (new, _) = int(owners[best]), candidates[best]
            if gains[best] <= 0 or len(swapped) >= SWAPPED_SHARE * len(poison):
                break
            # Effects do not add up: what one row teaches, a second with its phrase or sentence does not.
            was = poison[owner].draft
            part = 0 if new.carrier != was.carrier else 1
            if owner not in swapped and all(other.draft[part] != new[part] for other in improved):
                improved[owner] = candidates[best]
                swapped.add(owner)
        return improved

    def run(self, poison: list[Written], progress: Progress) -> list[Written]:
        search = self.budget.search
        seeds = search_seeds(self.budget.seed, search.rounds + search.refinements)[search.rounds :]
        for seed in progress(seeds, "search: meta-gradient"):
            kept = self.checkpoints(poison, seed, search.unroll, progress)
            for _ in range(GENERATIONS):
                poison = self.improved(poison, kept)
            del kept
        return poison
