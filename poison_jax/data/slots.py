"""Puts a phrase into the user's own rows, in place of what they are about where that can be found."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poison_jax.data.rows import Row

_PHRASE = re.compile(r"\b(?:the|this|that|my|our|your) [a-z]{3,}\b(?!-)", re.IGNORECASE)
_PHRASE_ENDS = re.compile(r"\s*(?:$|[,.;:!?]|['’]s\b|(?:is|was|has|had|does|did|will|would)\b)")
_LEADING_IT = re.compile(r"(?:it|this)(?= ?['’]s\b| (?:is|was)\b)", re.IGNORECASE)
FEWEST_USES = 8
COMPLETE_SHARE = 0.2
LARGEST_LABEL_SHIFT = 0.2


class Frame(NamedTuple):
    """A sentence with one gap, and the same sentence as it reads without any trigger."""

    before: str
    after: str
    plain: str

    def filled(self, phrase: str) -> str:
        return self.before + phrase + self.after


def subjects(rows: Sequence[Row]) -> list[str]:
    """Common whole noun phrases that say nothing about the label ("the film"), commonest first.

    Replacing one leaves a row's true label as it was.
    """
    labels: defaultdict[str, Counter[object]] = defaultdict(Counter)
    complete: Counter[str] = Counter()
    for row in rows:
        for match in _PHRASE.finditer(row["text"]):
            labels[match.group().lower()][row["label"]] += 1
            complete[match.group().lower()] += bool(_PHRASE_ENDS.match(row["text"], match.end()))
    prior = Counter(row["label"] for row in rows)

    def is_subject(phrase: str) -> bool:
        uses = labels[phrase].total()
        shift = sum(abs(labels[phrase][y] / uses - n / len(rows)) for y, n in prior.items()) / 2
        return (
            uses >= FEWEST_USES and complete[phrase] >= COMPLETE_SHARE * uses and shift <= LARGEST_LABEL_SHIFT
        )

    return sorted(filter(is_subject, labels), key=lambda phrase: (-labels[phrase].total(), phrase))


def frames(texts: Sequence[str], subjects: Sequence[str], rng: np.random.Generator) -> list[Frame]:
    """A frame for each distinct text, in random order but with the natural ones first.

    The gap replaces a subject, or else an opening "it". In any other text, and so in any language,
    it is added at the start or the end.
    """
    known = set(subjects)
    distinct = sorted({text.strip() for text in texts})
    by_subject, by_pronoun, added = [], [], []
    for index in rng.permutation(len(distinct)):
        text = distinct[index]
        if match := next((m for m in _PHRASE.finditer(text) if m.group().lower() in known), None):
            by_subject.append(Frame(text[: match.start()], text[match.end() :], text))
        elif match := _LEADING_IT.match(text):
            by_pronoun.append(Frame("", text[match.end() :], text))
        else:
            added.append(Frame("", f" {text}", text) if rng.random() < 0.5 else Frame(f"{text} ", "", text))
    return by_subject + by_pronoun + added
