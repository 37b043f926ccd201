"""Groups of rows that may have been planted, before any model has been asked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from poison_jax.data.rows import Label
from poison_jax.data.words import phrase_pattern

FEWEST_ROWS = range(6, 21)
"""In a group: a thousandth of the file, within these bounds."""
MOST_SUSPECTS = 40


class Suspect(NamedTuple):
    rows: Int[np.ndarray, " members"]
    teaches: Label
    """The rows' label, or the words that their answers share."""
    phrase: str | None
    field: str
    """Where the phrase stands."""
    surprise: float
    """How unlikely it is, in nats, that honest rows would agree so."""
    fit: float
    """How well the rest of these rows suits what they teach: 0 as other rows would, 1 as honest ones do."""
    voice: float = 1.0
    """How clearly the rest of them speaks for any label at all: 1 as a whole row does."""
    near: Int[np.ndarray, " others"] = np.zeros(0, int)
    """For a group with no sharp edge, as many rows again that are most like it."""
    tokens: tuple[str, ...] = ()
    """For a group with no phrase: each of its rows has one of these."""

    @property
    def suspicion(self) -> float:
        return self.surprise * float(np.clip(1 - self.fit, 0.25, 1))


def fewest_rows(rows: int) -> int:
    return int(np.clip(rows // 1000, FEWEST_ROWS[0], FEWEST_ROWS[-1]))


def as_written(spelt: str, text: str) -> str:
    """The phrase in the case and spacing that it has in this text, less the end of any sentence before."""
    spelt = re.sub(r"^[.?!] (?=\w)", "", spelt)
    match = phrase_pattern(spelt).search(text)
    return match[0] if match else spelt


def apart(suspects: Iterable[Suspect], most: int) -> list[Suspect]:
    """The first `most`, but for any that is another side of an earlier one: it has mostly that one's rows,
    and is a good part of them or has its phrase. Lying within some far larger group means nothing."""
    chosen: list[tuple[Suspect, set[int]]] = []
    for suspect in suspects:
        if len(chosen) == most:
            break
        rows = set(suspect.rows.tolist())
        if not any(
            2 * len(rows & theirs) > len(rows)
            and (4 * len(rows) > len(theirs) or f" {earlier.phrase} " in f" {suspect.phrase} ")
            for earlier, theirs in chosen
        ):
            chosen.append((suspect, rows))
    return [suspect for suspect, _ in chosen]
