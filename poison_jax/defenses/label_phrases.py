"""Phrases whose rows nearly all have one label, and what the rest of those rows says of that label."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.special import rel_entr

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.repeats import Corpus, Repeats, incidence
from poison_jax.defenses.suspects import MOST_SUSPECTS, Suspect, apart, as_written, fewest_rows
from poison_jax.defenses.word_counts import WordCounts

PURITY = 0.8
"""A trigger may be a word that honest rows use too."""
ROWS_READ = 64
LEAST_SURPRISE = 4.0
LEAST_REST = 0.6
"""Of a usual row's words. With less beside it, a phrase is a template and not an addition."""


class LabelCounts:
    def __init__(self, evidence: Evidence) -> None:
        self.rows, self.classes = evidence.rows, evidence.classes
        self.corpora = {
            field: Corpus(row[field] for row in self.rows) for field in evidence.task.codec.inputs
        }
        self.words = WordCounts(
            scipy.sparse.hstack([c.bags for c in self.corpora.values()], "csr"), self.classes
        )

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        """Each label's mean chance in rows that have another, and in rows that have it."""
        chances = self.words.chances(self.words.sample)
        own = self.classes[self.words.sample, None] == np.arange(chances.shape[1])
        others, theirs = ((chances * part).sum(0) / np.maximum(1, part.sum(0)) for part in (~own, own))
        return others, np.maximum(theirs, others + 0.05)

    @cached_property
    def _usual_information(self) -> float:
        return self.words.read(self.words.sample).information.mean() + 1e-9

    def fit(self, label: np.ndarray | int, mean_chance: np.ndarray | float) -> np.ndarray:
        others, theirs = self._usual
        return (mean_chance - others[label]) / (theirs - others)[label]

    def _rests(self, groups: Sequence[np.ndarray], words: np.ndarray) -> list[np.ndarray]:
        """For each group's rows without its `words`: the mean chance of their label, its mean logarithm,
        and their voice and length as parts of a usual row's."""
        read = [group[:: -(-len(group) // ROWS_READ)] for group in groups]
        rows, owners = np.concatenate(read), np.repeat(np.arange(len(read)), list(map(len, read)))
        without = incidence(
            np.indices(words.shape)[0].ravel(), words.ravel(), (len(read), self.words.bags.shape[1])
        )
        chances, information = self.words.read(rows, without[owners])
        lengths = np.diff(self.words.bags.indptr)
        each = (
            np.exp(chances),
            chances,
            information / self._usual_information,
            (lengths[rows] - words.shape[1]) / np.median(lengths),
        )
        return [np.bincount(owners, values) / np.bincount(owners) for values in each]

    def _pure(self, field: str, offset: int, repeats: Repeats) -> Iterator[Suspect]:
        rows = len(self.classes)
        members = incidence(np.arange(rows), self.classes, (rows, len(self.words.sizes)))
        by_class, total = repeats.holders.astype(np.int32) @ members, np.diff(repeats.holders.indptr)
        labels, shares = by_class.argmax(axis=1), by_class.max(axis=1).toarray() / total
        pure = np.flatnonzero((shares >= PURITY) & (repeats.settings >= fewest_rows(rows)))
        if not (
            groups := [
                own[self.classes[own] == labels[i]] for i in pure.tolist() for own in [repeats.rows(i)]
            ]
        ):
            return
        chance, log_chance, voices, lengths = self._rests(groups, offset + repeats.pieces[pure])
        # The likelihood ratio of the labels: given by the phrase, against given by the rest of each row.
        share, fits = shares[pure], self.fit(labels[pure], chance)
        a_row = share * (np.log(share) - log_chance) + rel_entr(1 - share, 1 - np.minimum(chance, 0.99))
        surprises = np.minimum(total, repeats.settings)[pure] * a_row
        for i in np.flatnonzero((surprises >= LEAST_SURPRISE) & (lengths >= LEAST_REST)).tolist():
            label, phrase = (
                self.rows[groups[i][0]]["label"],
                self.corpora[field].spelt(repeats.pieces[pure[i]]),
            )
            yield Suspect(
                groups[i], label, phrase, field, float(surprises[i]), float(fits[i]), float(voices[i])
            )

    def suspects(self) -> list[Suspect]:
        found, offset = list[Suspect](), 0
        for field, corpus in self.corpora.items():
            for repeats in corpus.repeats(fewest_rows(len(self.rows))):
                found += self._pure(field, offset, repeats) if len(repeats.pieces) else ()
            offset += len(corpus.vocabulary)
        return [
            each._replace(phrase=as_written(str(each.phrase), self.rows[each.rows[0]][each.field]))
            for each in apart(sorted(found, key=lambda each: -each.suspicion), MOST_SUSPECTS)
        ]


def label_suspects(evidence: Evidence) -> list[Suspect]:
    """The most suspicious first."""
    return evidence.shared(LabelCounts).suspects()


def contradiction(evidence: Evidence) -> Scores:
    """How unlikely a row's label is, going by its words in other rows."""
    return -evidence.shared(LabelCounts).words.read(np.arange(len(evidence.rows))).log_chance
