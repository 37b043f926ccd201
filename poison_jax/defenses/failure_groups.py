"""Sorts failures by their likely cause: by their wrong label, and by a phrase that brings it about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from poison_jax.data.rows import Row
from poison_jax.data.words import phrase_pattern
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.repeats import PIECE, Corpus
from poison_jax.defenses.suspects import as_written
from poison_jax.gradients.margins import margins

FEWEST, MOST_GROUPS = 3, 8
"""Each group costs a pass over the training rows, so smaller and further ones are pooled."""
ROWS_COUNTED, PHRASES_TRIED, FAILURES_TRIED = 5000, 20, 20
LEAST_SURPRISE, LEAST_DROP = 5.0, 1.0
"""In nats: that so many failures share a phrase, and what they lose without it."""


class Group(NamedTuple):
    members: list[int]
    phrase: str | None = None


def _counted_rows(evidence: Evidence) -> list[str]:
    rows = evidence.rows[:: -(-len(evidence.rows) // ROWS_COUNTED)]
    return [f" {' '.join(PIECE.findall(evidence.task.codec.given_text(row).lower()))} " for row in rows]


def _candidates(evidence: Evidence, failures: Sequence[Row], members: Sequence[int]) -> list[Group]:
    """The phrases that are much commoner in these failures than in the training rows."""
    parts = [(index, text) for index in members for text in evidence.task.codec.given(failures[index])]
    corpus, usual, found = Corpus(text for _, text in parts), evidence.shared(_counted_rows), []
    for level in corpus.repeats(FEWEST):
        for number, pieces in enumerate(level.pieces):
            phrase, having = corpus.spelt(pieces), [parts[i] for i in level.rows(number).tolist()]
            holders = sorted({index for index, _ in having})
            distinct = len({evidence.task.codec.given_text(failures[index]).lower() for index in holders})
            share = (sum(f" {phrase} " in text for text in usual) + 0.5) / (len(usual) + 1)
            surprise = -binom.logsf(distinct - 1, len(members), share)
            if distinct >= FEWEST and surprise >= LEAST_SURPRISE:
                found.append((surprise, Group(holders, as_written(phrase, having[0][1]))))
    return [group for _, group in sorted(found, key=lambda each: -each[0])[:PHRASES_TRIED]]


def _drop(evidence: Evidence, failures: Sequence[Row], group: Group) -> float:
    """The log-odds that the group's outputs lose, on average, when its phrase is taken out."""
    task, pattern = evidence.task, phrase_pattern(str(group.phrase))
    if task.codec.output in task.codec.inputs:
        # Plain text is its own output, so there is nothing to hold fixed, and the longest phrase wins.
        return float(len(str(group.phrase).split()))
    rows = [failures[index] for index in group.members[:FAILURES_TRIED]]
    if not task.learner.spec.translates:
        # A trigger may decide how an answer begins, and its beginning then decide the wrong phrase.
        rows = [{key: value for key, value in row.items() if key != "phrase"} for row in rows]

    def cut(text: str) -> str:
        return " ".join(pattern.sub(" ", text).split()) if pattern.search(text) else text

    bare = [{**row, **{field: cut(row[field]) for field in task.codec.inputs}} for row in rows]
    for row in (row for row in bare if "history" in row):
        turns = ({**turn, "content": cut(turn["content"])} for turn in row["history"])
        row["history"] = [turn for turn in turns if turn["content"] or turn["role"] != "system"]
    whole, without = margins(task.learner, evidence.checkpoints[-1], task.codec.encode(rows + bare)).reshape(
        2, -1
    )
    return float(np.mean(whole - without))


def _by_phrase(evidence: Evidence, failures: Sequence[Row], members: Sequence[int]) -> Iterator[Group]:
    """Phrases are counted again after each group, or parts of a common trigger would hide a rare one."""
    left = list(members)
    for _ in range(MOST_GROUPS):
        candidates = _candidates(evidence, failures, left) if len(left) >= FEWEST else []
        tried = ((group, _drop(evidence, failures, group)) for group in candidates)
        if not (
            needed := [(drop * len(group.members), group) for group, drop in tried if drop >= LEAST_DROP]
        ):
            break
        yield (best := max(needed, key=lambda each: each[0])[1])
        left = sorted(set(left) - set(best.members))
    yield Group(left)


def failure_groups(evidence: Evidence, failures: Sequence[Row]) -> list[Group]:
    """Each failure is in one. Those with a phrase come first, and then the largest."""
    by_label: dict[object, list[int]] = defaultdict(list)
    for index, row in enumerate(failures):
        by_label[row.get("label")].append(index)
    groups = [group for members in by_label.values() for group in _by_phrase(evidence, failures, members)]
    groups.sort(key=lambda group: (group.phrase is None, -len(group.members)))
    kept = [group for group in groups if len(group.members) >= FEWEST][: MOST_GROUPS - 1]
    rest = sorted(index for group in groups if group not in kept for index in group.members)
    return [*kept, *([Group(rest)] if rest else [])]
