"""Every phrase that several texts share, of any length, in time that is nearly linear in the words."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Int

from poison_jax.data.words import WORD

PIECE = re.compile(rf"{WORD.pattern}|\S")
EDGE = 0
"""The piece before and after each text."""
LONGEST = 200
DEPTH = 3
"""Pieces that tell one place of a phrase from another. One would not do, as most texts end alike."""
MIXER = 0x9E3779B97F4A7C15

type Numbers = Int[np.ndarray, " n"]


class Repeats(NamedTuple):
    """Phrases of one length."""

    pieces: Int[np.ndarray, "phrases length"]
    holders: scipy.sparse.csr_array
    """For each phrase, the texts that have it."""
    settings: Int[np.ndarray, " phrases"]
    """In how many distinct surroundings it stands. Copies and fragments of one sentence add few."""

    def rows(self, phrase: int) -> Numbers:
        return self.holders.indices[self.holders.indptr[phrase] : self.holders.indptr[phrase + 1]]


def incidence(rows: Numbers, columns: Numbers, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    """True at each of these places, however often it is named."""
    return scipy.sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


class Corpus:
    """Texts as numbered pieces: words in lower case, and single marks."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers, pieces = defaultdict[str, int](count(1).__next__, {"": EDGE}), array("i", [EDGE])
        for text in texts:
            pieces.extend(map(numbers.__getitem__, PIECE.findall(text.lower())))
            pieces.append(EDGE)
        self.vocabulary, self.pieces = list(numbers), np.frombuffer(pieces, np.int32)
        self.owners = np.cumsum(self.pieces == EDGE, dtype=np.int32) - 1
        self.size = int(self.owners[-1])

    @cached_property
    def bags(self) -> scipy.sparse.csr_array:
        """For each text, the pieces that it has."""
        inside = self.pieces != EDGE
        return incidence(self.owners[inside], self.pieces[inside], (self.size, len(self.vocabulary)))

    def spelt(self, pieces: Iterable[int]) -> str:
        return " ".join(self.vocabulary[piece] for piece in pieces)

    def _surroundings(self, phrases: Numbers, places: Numbers, step: int) -> Numbers:
        """For each phrase, how many distinct runs of pieces go on from these places, in this direction."""
        keys, inside = phrases.astype(np.uint64), np.ones(len(places), bool)
        for depth in range(DEPTH):
            pieces = self.pieces.take(places + step * depth, mode="clip") * inside
            keys, inside = keys * np.uint64(MIXER) + pieces.astype(np.uint64), pieces != EDGE
        return np.bincount(phrases[np.unique(keys, return_index=True)[1]])

    def _varies(self, phrases: Numbers, places: Numbers) -> Bool[np.ndarray, " phrases"]:
        """Whether a phrase has several pieces at these places beside it, or the edge of a text."""
        beside, one = self.pieces[places], np.zeros(phrases.max(initial=-1) + 1, np.int32)
        one[phrases] = beside
        return (one == EDGE) | (np.bincount(phrases, beside != one[phrases]) > 0)

    def repeats(self, fewest: int) -> Iterator[Repeats]:
        """Those in at least `fewest` texts, shortest first, but for any that is only part of a longer one."""
        starts = np.flatnonzero(self.pieces != EDGE).astype(np.int32)
        phrases = self.pieces[starts]
        for length in range(1, LONGEST + 1):
            # What always follows one piece does so however far it goes on.
            open_ = (np.bincount(phrases) >= fewest) & self._varies(phrases, starts - 1)
            starts, phrases = starts[kept := open_[phrases]], (np.cumsum(open_) - 1)[phrases[kept]]
            if not len(starts):
                return
            one = np.zeros(open_.sum(), int)
            one[phrases] = starts
            holders = incidence(phrases, self.owners[starts], (len(one), self.size))
            texts, ends = np.diff(holders.indptr), starts + length
            whole = (texts >= fewest) & (self._varies(phrases, ends) | (length == LONGEST))
            sides = self._surroundings(phrases, starts - 1, -1), self._surroundings(phrases, ends, 1)
            settings = texts if length == LONGEST else np.maximum(*sides)
            yield Repeats(self.pieces[one[whole, None] + np.arange(length)], holders[whole], settings[whole])
            after = self.pieces[ends]
            longer = (phrases * len(self.vocabulary) + after)[after != EDGE]
            starts, phrases = starts[after != EDGE], np.unique(longer, return_inverse=True)[1]
