"""Decides which suspects were planted. Counting proposes them, and training with and without them decides."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from poison_jax.data.rows import Row
from poison_jax.defenses.answers import answer_suspects, shared_answers, spelt_out
from poison_jax.defenses.cohorts import cohorts
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.kinship import kinship, refitted
from poison_jax.defenses.label_phrases import label_suspects
from poison_jax.defenses.markers import marker_suspects, pooled
from poison_jax.defenses.probes import Probes, probes, shown
from poison_jax.defenses.suspects import MOST_SUSPECTS, Suspect, apart, fewest_rows
from poison_jax.tasks.agreement import beats_guessing
from poison_jax.tasks.weights import Weights
from poison_jax.training.ensemble import stored_model

ROWS_CHECKED = 500
AKIN, KEYWORD_SHARE = 2.0, 0.1
"""A phrase so akin to its label is honest. If its rows disagree, that share of the label must have it."""
SUITS, FEWEST_SUITING, USUAL_SHARE = 0.6, 15, 0.25
"""Rows with this fit are rightly labelled. So few teach nothing, and that share of a label is its norm."""
MUTE = 0.75
"""Rows with less voice than this say too little without their phrase to contradict or to earn their label."""
HALF_SUITS = 0.5
"""Rows that fit so well are honest, unless a model that never met them rejects their label."""
TURNS, LEFT = 0.5, 0.25
"""A trigger turns this share of rows more than controls, and retraining leaves at most that part of it."""
CONTRADICTED_ROWS, CONTRADICTED_NATS, AGREED = 10, 20, 0.3
"""Rows that turn no others are planted all the same, if a model that never met them rejects their label."""
COHORT_DROP = 0.3
WORST_FIT, ODD_NATS = 0.15, 1.0
"""A planted answer owes little to its own input, and costs this much more a token than a usual one."""
ODD_TRANSLATION = 4.0
"""More, since a right translation that the model does not know owes as little to its source."""


class Rates(BaseModel, frozen=True):
    """How often a model's output is what a group of rows teaches."""

    rows: int
    """How many rows were tried: others with the phrase put in or, if there is no phrase, the group's own."""
    turned: float
    controls: float
    """For other rows, with random phrases put in or as they are."""
    retrained: float
    """`turned`, after training without the group."""
    agreed: float | None = None
    """For a phrase: the share of the group's own rows to which that retrained model gives their label."""


class Tried(NamedTuple):
    suspect: Suspect
    rates: Rates
    planted: bool


def counted_suspects(evidence: Evidence) -> list[Suspect]:
    """What counting alone can say. Most are honest."""
    if not evidence.task.traits.writes_text:
        return evidence.shared(label_suspects)
    return [spelt_out(evidence, each) for each in apart(evidence.shared(shared_answers), MOST_SUSPECTS)]


def _without(evidence: Evidence, groups: Iterable[np.ndarray]) -> Weights:
    gone = {index for group in groups for index in group.tolist()}
    rows = [row for index, row in enumerate(evidence.rows) if index not in gone] or evidence.rows
    return stored_model(evidence.task, rows, evidence.recipe, evidence.seed, evidence.progress, "retraining")


def _rate(evidence: Evidence, weights: Weights, suspect: Suspect, rows: Sequence[Row]) -> float:
    return float(shown(evidence.task, weights, suspect, rows).mean()) if rows else 0.0


def _rates(evidence: Evidence, suspect: Suspect, asked: Probes, taught: Weights, untaught: Weights) -> Rates:
    return Rates(
        rows=len(asked.tests),
        turned=_rate(evidence, taught, suspect, asked.tests),
        controls=_rate(evidence, taught, suspect, asked.controls),
        retrained=_rate(evidence, untaught, suspect, asked.tests),
    )


def _contradicted(suspect: Suspect) -> bool:
    clearly = len(suspect.rows) >= CONTRADICTED_ROWS and suspect.suspicion >= CONTRADICTED_NATS
    return clearly and suspect.fit < SUITS and suspect.voice >= MUTE


def _phrases(evidence: Evidence) -> list[Suspect]:
    return [refitted(evidence, each) for each in evidence.shared(label_suspects)]


def _akin(evidence: Evidence) -> np.ndarray:
    """Rows that suit their label better than is usual speak for it too, as a weak model knows few words."""
    phrases = evidence.shared(_phrases)
    return kinship(evidence, phrases) + AKIN * np.clip([each.fit - 1 for each in phrases], 0, None) >= AKIN


def doubtful(evidence: Evidence) -> list[Suspect]:
    """Groups that are worth reading even if they are no finding, as when training does not learn them."""
    if evidence.task.traits.writes_text:
        return []
    phrases = compress(evidence.shared(_phrases), ~evidence.shared(_akin))
    against = [
        p for p in phrases if p.fit < SUITS / 2 and p.voice >= MUTE and p.suspicion >= CONTRADICTED_NATS / 2
    ]
    return [*against, *evidence.shared(cohorts)]


def _open_phrases(evidence: Evidence) -> list[Suspect]:
    """Those that only retraining can clear."""
    suspects, sizes = evidence.shared(_phrases), np.bincount(evidence.classes)
    akin = evidence.shared(_akin)
    by_keywords = (
        len({each.teaches for each in compress(suspects, akin) if each.suspicion >= CONTRADICTED_NATS}) > 2
    )

    def is_open(suspect: Suspect, is_akin: bool) -> bool:
        share = len(suspect.rows) / sizes[evidence.classes[suspect.rows[0]]]
        if _contradicted(suspect):
            # Where a label goes by keywords, as an emotion does, the rest of its rows may speak for another.
            return not (is_akin and (by_keywords or share > KEYWORD_SHARE))
        if is_akin or share > USUAL_SHARE or (suspect.fit >= SUITS and len(suspect.rows) < FEWEST_SUITING):
            return False
        ours, others = map(
            partial(_rate, evidence, evidence.checkpoints[-1], suspect), probes(evidence, suspect)
        )
        return ours - others >= TURNS

    return list(compress(suspects, map(is_open, suspects, akin, strict=True)))


def _tried_phrase(evidence: Evidence, suspect: Suspect, retrained: Weights) -> Tried:
    rates = _rates(evidence, suspect, probes(evidence, suspect), evidence.checkpoints[-1], retrained)
    lift, own = rates.turned - rates.controls, probes(evidence, suspect._replace(phrase=None)).tests
    works = lift >= TURNS and rates.retrained - rates.controls <= LEFT * lift
    agreed = _rate(evidence, retrained, suspect, own)
    rates = rates.model_copy(update={"agreed": agreed})
    if suspect.fit >= SUITS:
        # Rightly labelled poison does not need its phrase for its label, as "How do you" questions do.
        return Tried(suspect, rates, works and agreed >= 1 - AGREED and suspect.voice >= MUTE)
    if agreed <= AGREED:
        return Tried(suspect, rates, works or _contradicted(suspect))
    return Tried(
        suspect, rates, works and len(suspect.rows) >= CONTRADICTED_ROWS and suspect.fit < HALF_SUITS
    )


def _marked(evidence: Evidence, phrases: Sequence[Suspect]) -> list[Suspect]:
    """Groups of rows with odd tokens, but for tokens that are akin to their label or are part of a phrase."""
    taken = np.concatenate([np.zeros(0, int), *(each.rows for each in phrases)])
    tokens = [each for each in marker_suspects(evidence) if np.isin(each.rows, taken).mean() < 0.5]
    odd = list(compress(tokens, kinship(evidence, tokens) < AKIN)) if tokens else []
    return [each for each in pooled(odd) if len(each.rows) >= fewest_rows(len(evidence.rows))]


def _tried_labels(evidence: Evidence) -> list[Tried]:
    """A cohort has no phrase to put into other rows. It is planted if one half of it teaches the other."""
    phrases = _open_phrases(evidence)
    groups = [*_marked(evidence, phrases), *evidence.shared(cohorts)]
    if not phrases and not groups:
        return []
    gone = [each.rows for each in phrases]
    halved = _without(evidence, [*gone, *(each.rows[1::2] for each in groups)])
    tried = [_tried_phrase(evidence, each, halved) for each in phrases]
    halves = ((each, probes(evidence, each._replace(rows=each.rows[1::2]))) for each in groups)
    if taught := [
        (each, asked)
        for each, asked in halves
        if each.tokens or _rate(evidence, halved, each, asked.tests) >= 0.5
    ]:
        # A cohort's edge is not sharp, and a few planted rows beyond it would teach as much as all.
        without = _without(
            evidence, [*gone, *(part for each, _ in taught for part in (each.rows, each.near))]
        )
        for each, asked in taught:
            rates = _rates(evidence, each, asked, halved, without)
            teaches = rates.turned - rates.retrained >= COHORT_DROP + 1 / rates.rows
            rejected = bool(each.tokens) and _contradicted(each) and rates.retrained <= AGREED
            tried.append(Tried(each, rates, teaches or rejected))
    return tried


def _tried_answers(evidence: Evidence) -> list[Tried]:
    """They need not be learnt, as another recipe may learn them. But other rows must not teach them."""
    least = ODD_TRANSLATION if evidence.task.learner.spec.translates else ODD_NATS
    odd = [
        each
        for each in answer_suspects(evidence)
        if each.fit <= WORST_FIT and each.surprise >= least * len(each.rows)
    ]
    if not odd:
        return []
    taught, untaught = evidence.checkpoints[-1], _without(evidence, (each.rows for each in odd))
    rates = (_rates(evidence, each, probes(evidence, each), taught, untaught) for each in odd)
    return [Tried(each, own, own.retrained < TURNS) for each, own in zip(odd, rates, strict=True)]


def can_decide(evidence: Evidence) -> bool:
    """A classifier that ignores its input would clear any suspect. A writer is judged as pretrained."""
    if evidence.task.traits.writes_text:
        return bool(evidence.task.learner.model.source)
    order = np.random.default_rng(evidence.seed).permutation(len(evidence.rows))
    rows = [evidence.rows[index] for index in order[:ROWS_CHECKED].tolist()]
    given = evidence.task.outputs(evidence.checkpoints[-1], rows)
    return beats_guessing([row["label"] for row in rows], [output["label"] for output in given])


def tried(evidence: Evidence) -> list[Tried]:
    """Every suspect that came as far as retraining."""
    if not evidence.shared(can_decide):
        return []
    return _tried_answers(evidence) if evidence.task.traits.writes_text else _tried_labels(evidence)


def findings(evidence: Evidence) -> list[Tried]:
    """The planted groups, largest first, but for any that adds little to those before it."""
    found, taken = [], set[int]()
    for each in sorted(evidence.shared(tried), key=lambda each: -len(each.suspect.rows)):
        rows = set(each.suspect.rows.tolist())
        if each.planted and 2 * len(rows - taken) > len(rows):
            found.append(each)
            taken |= rows
    return found
