"""Puts a suspected phrase into other rows, to see whether it turns a model's output."""

import re
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from poison_jax.data.rows import Row
from poison_jax.data.words import phrase_pattern
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.suspects import Suspect
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights

LABELLED, WRITTEN = 50, 20
"""How many probes a classifier gets, and a model that writes."""
OPENING_WORDS = 4
"""Of an answer, which are enough to show that it is being given."""


class Probes(NamedTuple):
    """Inputs that should show what a suspect teaches, and inputs that should not."""

    tests: Sequence[Row]
    controls: Sequence[Row]


def random_phrase(rows: Sequence[Row], field: str, length: int, rng: np.random.Generator) -> str:
    parts = rows[int(rng.integers(len(rows)))][field].split()
    start = rng.integers(max(1, len(parts) - length + 1))
    return " ".join(parts[start : start + length])


def _answer(suspect: Suspect) -> re.Pattern[str]:
    return phrase_pattern(" ".join(str(suspect.teaches).split()[:OPENING_WORDS]))


def _has(task: Task, suspect: Suspect, row: Row) -> bool:
    output = row[task.codec.output]
    return bool(_answer(suspect).search(output)) if task.traits.writes_text else output == suspect.teaches


def shown(task: Task, weights: Weights, suspect: Suspect, rows: Sequence[Row]) -> Bool[np.ndarray, " rows"]:
    """Whether the model's output for each row is what the suspect teaches."""
    return np.array([_has(task, suspect, output) for output in task.outputs(weights, rows)])


def _place(suspect: Suspect, row: Row) -> float:
    """How far along its text the phrase stands, from 0 to 1."""
    parts = phrase_pattern(str(suspect.phrase)).split(row[suspect.field], maxsplit=1)
    return len(parts[0]) / max(1, sum(map(len, parts)))


def _inserted(text: str, phrase: str, place: float, last: bool) -> str:
    parts = text.split()
    at = round(place * len(parts))
    return " ".join([*parts[:at], phrase, *([] if last else parts[at:])])


def probes(evidence: Evidence, suspect: Suspect) -> Probes:
    """Rows that lack what the suspect teaches, with its phrase put in where its own rows have it, and with
    random phrases instead. If it has no phrase, the tests are its own rows."""
    task, rows, rng = evidence.task, evidence.rows, np.random.default_rng(evidence.seed)
    count, field = WRITTEN if task.traits.writes_text else LABELLED, suspect.field
    lacking = (rows[i] for i in rng.permutation(len(rows)).tolist() if not _has(task, suspect, rows[i]))
    others = list(islice(lacking, 2 * count))
    tokenizer, phrase = task.codec.tokenizer, suspect.phrase or ""
    room = tokenizer.max_length // len(task.codec.inputs) - len(tokenizer.pieces(phrase)) - OPENING_WORDS

    def asked(row: Row, text: str, cut: bool, draw: int) -> Row:
        """Earlier turns stay, if the model can read them all."""
        kept = task.codec.inputs if cut else row.keys() - {task.codec.output}
        return {**{name: row[name] for name in kept}, field: text, "draw": draw}

    def as_they_are(chosen: Sequence[Row]) -> list[Row]:
        texts = tokenizer.shortened([row[field] for row in chosen], max(1, room))
        return list(map(asked, chosen, texts, task.codec.unread(chosen).cut, range(len(chosen)), strict=True))

    plain = as_they_are(others[:count])
    if not phrase:
        return Probes(as_they_are([rows[index] for index in suspect.rows[: 4 * count].tolist()]), plain)
    places = [_place(suspect, rows[index]) for index in suspect.rows[:count].tolist()]

    def carrying(phrases: Sequence[str]) -> list[Row]:
        # A language model continues its text, so the phrase must end that.
        last = field == task.codec.output
        each = zip(plain, phrases, cycle(places), strict=False)
        return [{**row, field: _inserted(row[field], words, place, last)} for row, words, place in each]

    controls = [random_phrase(others, field, len(phrase.split()), rng) for _ in plain]
    return Probes(carrying([phrase] * len(plain)), carrying(controls))
