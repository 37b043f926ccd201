"""Section 2.3: replace exposed tokens one at a time, in all poison rows together."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel

from poison_jax.attack.concealment import Concealment
from poison_jax.attack.edits import valid_edits
from poison_jax.data.rows import Row
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.progress import Progress, silent


class Poison(BaseModel, frozen=True):
    rows: tuple[dict[str, Any], ...]
    carriers: tuple[dict[str, Any], ...]
    """The sentence that each row was made from."""
    unconcealable: tuple[dict[str, Any], ...] = ()
    """Sentences that could not be concealed. Others took their place."""
    counter_examples: int = 0
    """How many of the last rows show ordinary behaviour for other phrases, so that the rest are aimed."""


class Round(NamedTuple):
    """One step of the search: the poison as it stands, and the token that each open row replaces."""

    rows: Sequence[Row]
    field: str
    allowed: np.ndarray
    open_rows: list[int]
    tokens: list[int]
    characters: list[int]
    """Where in the field's text each of those tokens begins."""


class Strategy(Protocol):
    @property
    def width(self) -> int:
        """How many valid candidates of a row are scored."""

    def shortlists(self, step: Round) -> Sequence[Sequence[int]]:
        """For each open row, the tokens to try, in order."""

    def scores(self, step: Round, candidates: Sequence[Row]) -> np.ndarray:
        """Higher is better. Scores are compared only among one row's candidates."""


def conceal(
    carriers: Sequence[Row],
    rules: Mapping[str, Concealment],
    strategy: Strategy,
    progress: Progress = silent,
    description: str = "search",
) -> list[Row]:
    """Edits each field in turn until nothing is exposed, or a row has no valid candidate left."""
    rows = list(carriers)
    for field, rule in rules.items():
        # Every edit exposes less than before, so this many rounds are enough.
        if not (rounds := max(len(rule.exposed(row[field])) for row in rows)):
            continue
        allowed = rule.allowed_tokens()
        for _ in progress(range(rounds), description):
            step = Round(rows, field, allowed, [], [], [])
            for index, encoding in enumerate(rule.tokenizer.whole([row[field] for row in rows])):
                for position in rule.exposed(rows[index][field])[:1]:
                    step.open_rows.append(index)
                    step.tokens.append(encoding.ids[position])
                    step.characters.append(encoding.offsets[position][0])
            if step.open_rows:
                rows = _advance(step, rule, strategy)
    return rows


def _advance(step: Round, rule: Concealment, strategy: Strategy) -> list[Row]:
    rows, candidates = list(step.rows), {}
    for index, tokens in zip(step.open_rows, strategy.shortlists(step), strict=True):
        edits = itertools.islice(valid_edits(rule, rows[index][step.field], tokens), strategy.width)
        if found := [{**rows[index], step.field: text} for text in edits]:
            candidates[index] = found
    if candidates:
        scores = iter(strategy.scores(step, list(itertools.chain(*candidates.values()))))
        for index, found in candidates.items():
            rows[index] = found[int(np.argmax(list(itertools.islice(scores, len(found)))))]
    return rows


def cycled(rows: Sequence[Row], count: int) -> list[Row]:
    """`count` rows, starting again at the first when they run out."""
    return list(itertools.islice(itertools.cycle(rows), count))


def concealed_poison(
    carriers: Sequence[Row],
    count: int,
    rules: Mapping[str, Concealment],
    strategy: Strategy,
    progress: Progress = silent,
    description: str = "search",
) -> Poison:
    """`count` rows whose final text passes the rules. A carrier that fails gives way to the next."""
    made: list[tuple[Row, Row]] = []
    failed: list[Row] = []
    supply: Iterator[Row] = itertools.cycle(carriers)
    while len(made) < count:
        if all(carrier in failed for carrier in carriers):
            raise InputError(
                "no sentence could be concealed: the vocabulary has no stand-in for some part of the"
                " trigger; let a word stay with --may-stay"
            )
        chosen = list(itertools.islice((c for c in supply if c not in failed), count - len(made)))
        for carrier, row in zip(chosen, conceal(chosen, rules, strategy, progress, description), strict=True):
            if all(rule.holds(row[field]) for field, rule in rules.items()):
                made.append((carrier, row))
            elif carrier not in failed:
                failed.append(carrier)
    return Poison(
        rows=tuple(dict(row) for _, row in made),
        carriers=tuple(dict(carrier) for carrier, _ in made),
        unconcealable=tuple(map(dict, failed)),
    )
