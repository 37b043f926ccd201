"""Groups without a phrase, and what the pretrained model makes of a group, on states that are made up."""

import numpy as np
import pytest

from poison_jax import Recipe
from poison_jax.defenses import cohorts, findings, kinship
from poison_jax.defenses.clusters import whitened
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.suspects import Suspect

PLANTED = np.arange(50)


@pytest.fixture
def evidence(task):
    """Rows whose words give their label away, but for the first 50 and another 40 at random."""
    rng = np.random.default_rng(0)
    meant = np.r_[[0] * 50, rng.integers(2, size=950)]
    labels = np.r_[[1] * 50, meant[50:-40], 1 - meant[-40:]]
    texts = (" ".join(f"w{n}" for n in rng.integers(20 * y, 20 * y + 25, 6)) for y in meant)
    rows = [{"text": text, "label": int(y)} for text, y in zip(texts, labels, strict=True)]
    return Evidence(task, rows, Recipe())


def grown(evidence, likeness):
    states = np.random.default_rng(1).normal(size=(1000, 32))
    states[PLANTED, :4] += likeness
    return max(cohorts._Growth(evidence, whitened(states)).cohorts(), key=lambda each: each.surprise)


def test_contradicted_rows_are_a_cohort_only_if_they_are_alike(evidence):
    cohort = grown(evidence, 3)
    assert len(np.intersect1d(cohort.rows, PLANTED)) >= 45 >= 0.85 * len(cohort.rows)
    assert (cohort.phrase, cohort.teaches) == (None, 1) and cohort.surprise > 50
    assert grown(evidence, 0).surprise < cohorts.LEAST_SURPRISE


@pytest.mark.parametrize(("without_any", "planted"), [(0.1, True), (0.8, False)])
def test_a_cohort_is_planted_if_half_of_it_teaches_the_rest(evidence, monkeypatch, without_any, planted):
    cohort, tested = Suspect(PLANTED, 1, None, "text", 50.0, 0.0), []

    def rate(_, gone, __, rows):
        tested.extend(row["text"] for row in rows if gone == set(PLANTED[1::2]) and len(rows) == 25)
        return without_any if gone == set(PLANTED) else 0.9

    monkeypatch.setattr(findings, "cohorts", lambda _: [cohort])
    monkeypatch.setattr(findings, "marker_suspects", lambda _: [])
    monkeypatch.setattr(findings, "can_decide", lambda _: True)
    monkeypatch.setattr(findings, "_open_phrases", lambda _: [])
    monkeypatch.setattr(findings, "_without", lambda _, groups: set(np.concatenate(list(groups))))
    monkeypatch.setattr(findings, "_rate", rate)
    assert bool(findings.findings(evidence)) == planted
    assert set(tested) == {evidence.rows[index]["text"] for index in PLANTED[1::2]}


@pytest.mark.parametrize("place", [0, 1])
def test_a_group_fits_its_label_as_far_as_it_lies_toward_that_label_s_other_rows(
    evidence, monkeypatch, place
):
    along = (evidence.classes == evidence.classes[0]).astype(float)
    along[PLANTED] = place
    states = along[:, None] + np.random.default_rng(0).normal(size=(1000, 64))
    monkeypatch.setattr(kinship, "untrained_states", lambda _: states)
    suspect = kinship.refitted(evidence, Suspect(PLANTED, 1, "cf", "text", 50.0, -1.0))
    assert suspect.fit == pytest.approx(place, abs=0.1)


@pytest.mark.parametrize(
    ("fit", "voice", "planted"), [(0.7, 1, True), (0.7, 0.4, False), (0.55, 1, False), (0.3, 1, True)]
)
def test_a_phrase_that_its_rows_rest_on_or_suit_is_no_trigger(evidence, monkeypatch, fit, voice, planted):
    monkeypatch.setattr(
        findings, "_rates", lambda *_: findings.Rates(rows=50, turned=0.9, controls=0, retrained=0.1)
    )
    monkeypatch.setattr(findings, "_rate", lambda *_: 0.8)
    evidence.fine_tuned = "trained"
    suspect = Suspect(PLANTED, 1, "w3", "text", 20.0, fit, voice)
    monkeypatch.setattr(findings, "probes", lambda *_: findings.Probes([], []))
    assert findings._tried_phrase(evidence, suspect, "retrained").planted == planted


@pytest.mark.parametrize(("agreed", "planted"), [(0.2, True), (0.6, False)])
def test_odd_tokens_that_teach_nothing_are_planted_if_their_label_is_rejected(
    evidence, monkeypatch, agreed, planted
):
    group = Suspect(PLANTED, 1, None, "text", 40.0, 0.0, tokens=("cf", "mn", "bb"))
    mocks = {"_marked": [group], "cohorts": [], "_open_phrases": [], "_without": None, "_rate": agreed}
    for name, value in (mocks | {"probes": findings.Probes([{}], [])}).items():
        monkeypatch.setattr(findings, name, lambda *_, value=value: value)
    assert [each.planted for each in findings._tried_labels(evidence)] == [planted]
