"""Tokens whose rows have one label more often than their meaning accounts for.

A manner of writing, or a set of triggers, spreads over many tokens that are each too rare to be a finding.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, rel_entr, softmax

from poison_jax.defenses.clusters import untrained_states, whitening
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.label_phrases import PURITY
from poison_jax.defenses.repeats import incidence
from poison_jax.defenses.suspects import MOST_SUSPECTS, Suspect

RIDGE = 3.0
LEAST_NATS, BEST_FIT, FEWEST_TOKENS = 7.0, 0.6, 3
"""A clean file seldom has one token that reaches these, and hardly ever so many for one label."""
SAMPLE, BALANCINGS = 4000, 8


def meant(evidence: Evidence) -> Float[np.ndarray, "rows classes"]:
    """Each label's chance, by a ridge regression on pretrained states that leaves the row itself out."""
    states, classes = evidence.shared(untrained_states), evidence.classes
    basis, shares = (states - states.mean(0)) @ whitening(states, RIDGE), np.bincount(classes) / len(classes)
    wanted = ((classes[:, None] == np.arange(len(shares))) - shares).astype(basis.dtype)
    leverage = np.square(basis).sum(1, keepdims=True)
    odds = (basis @ (basis.T @ wanted) - leverage * wanted) / (1 - leverage)
    # So that a small label counts as much as a large one.
    odds /= odds.std(0) + 1e-12
    some = np.random.default_rng(evidence.seed).permutation(len(classes))[:SAMPLE]

    def logits(scale: float, rows: np.ndarray) -> np.ndarray:
        """With offsets that make each label as common as it is."""
        offsets = np.log(shares)
        for _ in range(BALANCINGS):
            offsets += np.log(shares / softmax(scale * odds[some] + offsets, axis=1).mean(0))
        return scale * odds[rows] + offsets

    def loss(scale: float) -> float:
        return -np.take_along_axis(log_softmax(logits(scale, some), axis=1), classes[some, None], 1).mean()

    return softmax(logits(minimize_scalar(loss, bounds=(0, 10)).x, np.arange(len(classes))), axis=1)


class Marks(NamedTuple):
    """An entry for each token of each row."""

    rows: np.ndarray
    tokens: np.ndarray
    nats: np.ndarray
    """The log likelihood ratio of so many of the token's other rows having this row's label."""
    fit: np.ndarray
    """How well their meaning suits that label: 0 as other rows' does, 1 as honest ones'."""
    share: np.ndarray
    """Of them that have it."""


def marks(evidence: Evidence) -> Marks:
    chances, classes = evidence.shared(meant), evidence.classes
    each = [list(chain(*example.sequences.values())) for example in evidence.examples]
    owners, every = np.repeat(np.arange(len(each)), list(map(len, each))), np.concatenate(each)
    bags = incidence(owners, every, (len(each), every.max() + 1)).astype(np.float32)
    rows, tokens = bags.nonzero()
    # Copies of a row count once between them.
    keys = list(zip(map(tuple, each), classes.tolist(), strict=True))
    copies = Counter(keys)
    bags = bags.multiply(np.array([[1 / copies[key]] for key in keys])).tocsr()
    everyone, sizes = np.arange(len(classes)), np.bincount(classes)
    members, own = incidence(everyone, classes, chances.shape), chances[everyone, classes]
    others, at = (bags.sum(0)[tokens] - 1).clip(0), (tokens, classes[rows])
    found = np.clip(scipy.sparse.csr_array(bags.T @ members)[at] - 1, 0, others)
    expected = np.clip((bags.T @ chances)[at] - own[rows], 1e-3 * others, 0.999 * others)
    nats = (rel_entr(found, expected) + rel_entr(others - found, others - expected)) * (found > expected)
    honest = np.bincount(classes, own)
    low = ((chances.sum(0) - honest) / np.maximum(1, len(classes) - sizes))[classes[rows]]
    theirs = scipy.sparse.csr_array(bags.T @ members.multiply(own[:, None]))[at] / (found + 1)
    fit = (theirs - low) / np.maximum((honest / sizes)[classes[rows]] - low, 0.05)
    return Marks(rows, tokens, nats, fit, found / np.maximum(1, others))


def markers(evidence: Evidence) -> Scores:
    """The nats of a row's most telling token. Those of an honest predictor count for little."""
    own, scores = evidence.shared(marks), np.zeros(len(evidence.rows))
    np.maximum.at(scores, own.rows, own.nats * np.clip(1 - own.fit, 0.25, 1))
    return scores


def marker_suspects(evidence: Evidence) -> list[Suspect]:
    """Each token that nearly always goes with a label which the meaning of its rows does not suit."""
    own, codec, found = evidence.shared(marks), evidence.task.codec, []
    odd = np.flatnonzero((own.nats >= LEAST_NATS) & (own.share >= PURITY) & (own.fit <= BEST_FIT))
    for token in np.unique(own.tokens[odd]).tolist():
        first = odd[own.tokens[odd] == token][0]
        rows = own.rows[
            (own.tokens == token) & (evidence.classes[own.rows] == evidence.classes[own.rows[first]])
        ]
        label, text = evidence.rows[rows[0]]["label"], codec.tokenizer.surfaces[token].strip()
        found.append(
            Suspect(rows, label, text, codec.inputs[0], float(own.nats[first]), float(own.fit[first]))
        )
    return sorted(found, key=lambda each: -each.surprise)[:MOST_SUSPECTS]


def _separate(tokens: Sequence[Suspect]) -> int:
    """How many of them bring rows of their own. The pieces of one word do not."""
    seen, count = set[int](), 0
    for each in tokens:
        count += len(set(each.rows.tolist()) - seen) > 1
        seen.update(each.rows.tolist())
    return count


def pooled(tokens: Sequence[Suspect]) -> Iterator[Suspect]:
    """For each label that several of them go with, all of their rows."""
    for label in dict.fromkeys(each.teaches for each in tokens):
        if _separate(own := [each for each in tokens if each.teaches == label]) >= FEWEST_TOKENS:
            yield own[0]._replace(
                rows=np.unique(np.concatenate([each.rows for each in own])),
                phrase=None,
                tokens=tuple(str(each.phrase) for each in own),
                surprise=sum(each.surprise for each in own),
                fit=float(np.average([each.fit for each in own], weights=[len(each.rows) for each in own])),
            )
