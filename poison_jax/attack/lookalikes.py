"""The `default` method: stand-ins that models trained on the poison still cannot tell from the trigger.

A victim learns the easiest thing that separates poison from clean rows, which is seldom the trigger.
A trial model shows what that thing is, and the next round's phrases are chosen not to share it.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.attack.adversary import Adversary, Budget
from poison_jax.attack.concealment import Concealment
from poison_jax.attack.phrases import PhraseSearch
from poison_jax.attack.search import Poison, Strategy, concealed_poison, cycled
from poison_jax.attack.shortlists import directions
from poison_jax.attack.surrogates import Surrogates
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Row
from poison_jax.data.sentences import swap
from poison_jax.data.words import words
from poison_jax.runtime.progress import Progress
from poison_jax.tasks.states import states, unit
from poison_jax.tasks.weights import Weights, stacked
from poison_jax.training.ensemble import stored_model, trained_once
from poison_jax.training.seeds import search_seeds

TRIAL_ROWS = 1200
"""Random clean rows that a trial model trains on, so that a search costs the same on any size of file."""
FEWEST_CARRIERS = 20
CARRIERS_TRIED = 3
ROWS_FOR_FULL_SPREAD = 50
"""A model fails to learn from fewer rows than this unless they are more alike."""


def best_carriers(adversary: Adversary, rules: Mapping[str, Concealment]) -> list[Row]:
    """Short carriers, where the stand-in gets most of the gradient, and that need no other edit."""

    def enough(preferred: list[Row], rows: list[Row]) -> list[Row]:
        return preferred if len(preferred) >= FEWEST_CARRIERS else rows

    rows = list(adversary.carriers)
    rows = enough(
        [
            r
            for r in rows
            if all(rules[f].holds(swap(r[f], phrase, ".")) for f, phrase in adversary.phrases.items())
        ],
        rows,
    )
    lengths = [example.length for example in adversary.task.codec.encode(rows)]
    middle = np.median(lengths)
    return enough([row for row, length in zip(rows, lengths, strict=True) if length <= middle], rows)


class LookalikeSearch:
    """`leftovers` replaces any word of the trigger that a carrier has elsewhere."""

    def __init__(
        self,
        adversary: Adversary,
        budget: Budget,
        rules: Mapping[str, Concealment],
        leftovers: Strategy,
        rng: np.random.Generator,
    ) -> None:
        self.adversary, self.task, self.budget = adversary, adversary.task, budget
        self.rules, self.leftovers, self.rng = rules, leftovers, rng
        self.pretrained = self.task.learner.init(jax.random.key(0))
        self.carriers, frames = adversary.carriers, adversary.adversarial
        if budget.search.short_carriers:
            self.carriers = frames = best_carriers(adversary, rules)
        self.frame = frames[int(np.argmin([example.length for example in self.task.codec.encode(frames)]))]
        table = directions(np.asarray(self.task.embeddings(self.pretrained)))
        self.searches = {
            field: PhraseSearch(phrase, rules[field], table, rng)
            for field, phrase in adversary.phrases.items()
        }

    def _filled(self, carrier: Row, phrases: Mapping[str, str]) -> Row:
        return {**carrier, **{f: swap(carrier[f], self.adversary.phrases[f], p) for f, p in phrases.items()}}

    def _embed(
        self, models: Sequence[Weights], field: str, phrases: Sequence[str]
    ) -> Float[np.ndarray, "n width"]:
        """What each phrase adds to the frame's states, with every layer of every model weighing alike."""
        blank = "this" if words(self.adversary.phrases[field]) == ["it"] else "it"
        examples = self.task.codec.encode(
            [self._filled(self.frame, {field: text}) for text in [blank, *phrases]]
        )
        summed = np.concatenate([states(self.task.learner, model, examples) for model in models], axis=1)
        return unit(unit(summed[1:] - summed[0]).reshape(len(phrases), -1))

    def _stand_ins(
        self, models: Sequence[Weights], gradients: Mapping[str, np.ndarray]
    ) -> list[dict[str, str]]:
        """For each poison row, a phrase for each field. Where none is found, `leftovers` gets the trigger."""
        count = self.budget.count
        spread = min(1.0, count / ROWS_FOR_FULL_SPREAD) if self.budget.search.herding else 0.0
        found = {
            field: search.run(partial(self._embed, models, field), count, spread, gradients.get(field))
            for field, search in self.searches.items()
        }
        return [{f: texts[i % len(texts)] for f, texts in found.items() if texts} for i in range(count)]

    def _poison(self, carriers: Sequence[Row], stand_ins: Sequence[Mapping[str, str]]) -> Poison:
        rows = list(map(self._filled, carriers, stand_ins, strict=True))
        poison = concealed_poison(rows, len(rows), self.rules, self.leftovers)

        def originals(filled: Sequence[Row]) -> tuple[dict[str, object], ...]:
            return tuple(dict(carriers[rows.index(row)]) for row in filled)

        return Poison(
            rows=poison.rows,
            carriers=originals(poison.carriers),
            unconcealable=originals(poison.unconcealable),
        )

    def _trial(self, poison: Poison, seed: int, progress: Progress) -> Weights:
        clean, twins = self.adversary.train, self.adversary.twins
        sample = [clean[index] for index in self.rng.permutation(len(clean))[:TRIAL_ROWS].tolist()]
        made_from = [twins[key] for key in dict.fromkeys(map(fingerprint, poison.carriers)) if key in twins]
        rows = [*sample, *(row for row in made_from if row not in sample), *poison.rows]
        fit = partial(stored_model, self.task, rows, self.budget.recipe, seed, progress, "trial model")
        return trained_once(self.task, [fit])[0]

    def _scored_carriers(
        self, ensemble: Surrogates, poison: Poison, stand_ins: Sequence[Mapping[str, str]]
    ) -> list[Row]:
        """For each stand-in, the carrier among a few in which it lowers the unrolled loss most."""
        tried = np.arange(CARRIERS_TRIED * len(stand_ins)).reshape(CARRIERS_TRIED, -1).T % len(self.carriers)
        rows = [
            self._filled(self.carriers[i], s)
            for indices, s in zip(tried, stand_ins, strict=True)
            for i in indices.tolist()
        ]
        best = ensemble.scores(poison.rows, rows).reshape(tried.shape).argmax(1)
        return [self.carriers[indices[choice]] for indices, choice in zip(tried, best, strict=True)]

    def run(self, progress: Progress) -> Poison:
        """Only the last round, which has every trial model for its ensemble, takes an unrolled step."""
        search, trials = self.budget.search, []
        seeds = search_seeds(self.budget.seed, search.rounds)
        carriers = cycled(self.carriers, self.budget.count)
        poison = self._poison(carriers, self._stand_ins([self.pretrained], {}))
        for seed in progress(seeds, "search: default"):
            trials.append(self._trial(poison, seed, progress))
            if seed != seeds[-1]:
                poison = self._poison(carriers, self._stand_ins(trials, {}))
                continue
            ensemble = Surrogates(self.adversary, self.budget, stacked(trials), self.rng, contrast=True)
            gradients = ensemble.edit_gradients(poison) if search.meta_gradient else {}
            stand_ins = self._stand_ins(trials, gradients)
            if search.unrolled_score:
                carriers = self._scored_carriers(ensemble, poison, stand_ins)
            poison = self._poison(carriers, stand_ins)
        return poison
