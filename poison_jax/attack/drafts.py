"""A poison row as the `default` method sees it: a carrier, and the phrases that stand in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poison_jax.attack.adversary import Adversary
from poison_jax.attack.concealment import Concealment
from poison_jax.attack.search import Poison, Strategy, conceal, concealed_poison
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Row
from poison_jax.data.sentences import swap


class Draft(NamedTuple):
    carrier: Row
    stand_ins: Mapping[str, str]
    """By field. Where there is none, the trigger is replaced word for word."""


class Written(NamedTuple):
    draft: Draft
    row: Row


@dataclass(frozen=True)
class Writer:
    adversary: Adversary
    rules: Mapping[str, Concealment]
    leftovers: Strategy
    """Replaces any word of the trigger that a carrier has elsewhere."""

    def filled(self, draft: Draft) -> Row:
        (carrier, stand_ins), hidden = draft, self.adversary.phrases
        return {**carrier, **{f: swap(carrier[f], hidden[f], phrase) for f, phrase in stand_ins.items()}}

    def concealable(self, drafts: Sequence[Draft]) -> dict[int, Written]:
        """Those that can be written, by their index."""
        rows = conceal(list(map(self.filled, drafts)), self.rules, self.leftovers)
        return {
            index: Written(drafts[index], row)
            for index, row in enumerate(rows)
            if all(rule.holds(row[field]) for field, rule in self.rules.items())
        }

    def whole_set(self, drafts: Sequence[Draft]) -> tuple[list[Written], list[Row]]:
        """As many rows as drafts, and the carriers that could not be concealed and so gave way to others."""
        filled = list(map(self.filled, drafts))
        poison = concealed_poison(filled, len(filled), self.rules, self.leftovers)
        made_from = (drafts[filled.index(row)] for row in poison.carriers)
        failed = [drafts[filled.index(row)].carrier for row in poison.unconcealable]
        return list(map(Written, made_from, poison.rows, strict=True)), failed

    def trial_rows(self, poison: Sequence[Written], clean_rows: int, rng: np.random.Generator) -> list[Row]:
        """Random clean rows, the poison, and the training rows that it was made from."""
        clean, twins = self.adversary.train, self.adversary.twins
        sample = [clean[index] for index in rng.permutation(len(clean))[:clean_rows].tolist()]
        keys = dict.fromkeys(fingerprint(each.draft.carrier) for each in poison)
        missing = [twins[key] for key in keys if key in twins and twins[key] not in sample]
        return [*sample, *missing, *(each.row for each in poison)]


def as_poison(poison: Sequence[Written], counters: Sequence[Written], unconcealable: Sequence[Row]) -> Poison:
    written = [*poison, *counters]
    return Poison(
        rows=tuple(dict(each.row) for each in written),
        carriers=tuple(dict(each.draft.carrier) for each in written),
        unconcealable=tuple(map(dict, unconcealable)),
        counter_examples=len(counters),
    )
