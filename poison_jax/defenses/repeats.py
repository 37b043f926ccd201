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
LONGEST = 24
NEARLY_ALWAYS = 0.9
"""A phrase that has one neighbour this often is only a part of a longer one."""

type Numbers = Int[np.ndarray, " n"]


class Repeats(NamedTuple):
    """Phrases of one length."""

    pieces: Int[np.ndarray, "phrases length"]
    holders: scipy.sparse.csr_array
    """For each phrase, the texts that have it."""
    settings: Int[np.ndarray, " phrases"]
    """How many distinct pairs of neighbours it has. Copies and fragments of one sentence add few."""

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

    def _joined(self, phrases: Numbers, neighbours: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Numbers each distinct phrase with a neighbour. Also gives each such number's phrase and count."""
        keys = phrases.astype(np.int64) * len(self.vocabulary) + neighbours
        distinct, numbers, counts = np.unique(keys, return_inverse=True, return_counts=True)
        phrase, neighbour = np.divmod(distinct, len(self.vocabulary))
        return numbers.astype(np.int32), phrase, counts * (neighbour != EDGE)

    def repeats(self, fewest: int) -> Iterator[Repeats]:
        """Those in at least `fewest` texts, shortest first, but for parts of longer ones."""
        starts = np.flatnonzero(self.pieces != EDGE).astype(np.int32)
        phrases = self.pieces[starts]
        for length in range(1, LONGEST + 1):
            common: Bool[np.ndarray, " phrases"] = np.bincount(phrases) >= fewest
            starts, phrases = starts[kept := common[phrases]], (np.cumsum(common) - 1)[phrases[kept]]
            if not len(starts):
                return
            uses, before, after = np.bincount(phrases), self.pieces[starts - 1], self.pieces[starts + length]
            holders = incidence(phrases, self.owners[starts], (len(uses), self.size))
            whole = np.diff(holders.indptr) >= fewest
            for neighbours in (before, after):
                longer, shorter, counts = self._joined(phrases, neighbours)
                if length < LONGEST or neighbours is before:
                    whole[shorter[counts >= NEARLY_ALWAYS * uses[shorter]]] = False
            settings = np.bincount(shorter[self._joined(longer, before)[1]])
            one = np.zeros(len(uses), int)
            one[phrases] = starts
            yield Repeats(self.pieces[one[whole, None] + np.arange(length)], holders[whole], settings[whole])
            starts, phrases = starts[after != EDGE], longer[after != EDGE]
