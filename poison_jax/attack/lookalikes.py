"""The first half of the `default` method: stand-ins that trial models cannot tell from the trigger.

A victim learns the easiest thing that separates poison from clean rows, which is seldom the trigger.
A trial model shows what that thing is, and the next round's phrases are chosen not to share it.
"""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from poison_jax.attack.adversary import Budget
from poison_jax.attack.counter_examples import counter_examples
from poison_jax.attack.drafts import Draft, Writer, Written
from poison_jax.attack.phrases import PhraseSearch
from poison_jax.attack.search import cycled
from poison_jax.attack.shortlists import directions
from poison_jax.data.rows import Row
from poison_jax.data.words import words
from poison_jax.runtime.progress import Progress
from poison_jax.tasks.states import states, unit
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_model, trained_once
from poison_jax.training.seeds import search_seeds

ROWS_FOR_FULL_SPREAD = 50
"""A model fails to learn from fewer rows than this unless they are more alike."""
LATEST_TRIALS = 3
"""Only these read the phrases, so that a round's time and memory do not grow with the rounds."""
ASKED_FOR_EACH = 2
"""Questions for each counter-example, as some answers name the trigger."""


class LookalikeSearch:
    def __init__(self, writer: Writer, budget: Budget, rng: np.random.Generator) -> None:
        self.writer, self.budget, self.rng = writer, budget, rng
        self.adversary, self.task = writer.adversary, writer.adversary.task
        self.pretrained, frames = self.task.learner.init(jax.random.key(0)), self.adversary.adversarial
        self.frame = frames[int(np.argmin([example.length for example in self.task.codec.encode(frames)]))]
        table = directions(np.asarray(self.task.embeddings(self.pretrained)))
        self.searches = {
            field: PhraseSearch(phrase, writer.rules[field], table, rng)
            for field, phrase in self.adversary.phrases.items()
        }
        self.counters: list[Written] = []

    def _embed(
        self, models: Sequence[Weights], field: str, phrases: Sequence[str]
    ) -> Float[np.ndarray, "n width"]:
        """What each phrase adds to the frame's states, with every layer of every model weighing alike."""
        blank = "this" if words(self.adversary.phrases[field]) == ["it"] else "it"
        examples = self.task.codec.encode(
            [self.writer.filled(Draft(self.frame, {field: text})) for text in [blank, *phrases]]
        )
        summed = np.concatenate([states(self.task.learner, model, examples) for model in models], axis=1)
        return unit(unit(summed[1:] - summed[0]).reshape(len(phrases), -1))

    def _drafts(self, models: Sequence[Weights], count: int) -> list[Draft]:
        refined = self.budget.search.refinements_made
        carriers = self.adversary.aims_apart()[0] if refined else self.adversary.carriers
        phrases = min(count, self.budget.search.stand_ins or count)
        spread = min(1.0, count / ROWS_FOR_FULL_SPREAD) if self.budget.search.herding else 0.0
        found = {
            field: search.run(partial(self._embed, models, field), phrases, spread)
            for field, search in self.searches.items()
        }
        return [
            Draft(carrier, {f: texts[i % len(texts)] for f, texts in found.items() if texts})
            for i, carrier in enumerate(cycled(carriers, count))
        ]

    def _counters(self, drafts: Sequence[Draft], count: int) -> list[Written]:
        field, search = [*self.searches.items()][-1]
        rivals = search.rivals(ASKED_FOR_EACH * count, (draft.stand_ins.get(field, "") for draft in drafts))
        return counter_examples(self.writer, self.pretrained, rivals)[:count]

    def run(self, progress: Progress) -> tuple[list[Written], list[Row]]:
        """The poison but for its `counters`, and the carriers that could not be concealed."""
        search, trials = self.budget.search, list[Weights]()
        drafts = self._drafts([self.pretrained], self.budget.count)
        if wanted := int(search.counter_examples * self.budget.count):
            self.counters = self._counters(drafts, wanted)
        count = self.budget.count - len(self.counters)
        poison, failed = self.writer.whole_set(drafts[:count])
        for seed in progress(search_seeds(self.budget.seed, search.rounds), "search: default"):
            rows = self.writer.trial_rows([*poison, *self.counters], search.trial_rows, self.rng)
            fit = partial(stored_model, self.task, rows, self.budget.recipe, seed, progress, "trial model")
            trials = [*trials, *trained_once(self.task, [fit])][-LATEST_TRIALS:]
            poison, failed = self.writer.whole_set(self._drafts(trials, count))
        return poison, failed
