import numpy as np
import pytest

from poison_jax import Evidence, Recipe
from poison_jax.defenses import markers
from poison_jax.defenses.catalogue import ranking

ODD = "4789"


@pytest.fixture
def evidence(task, sample, monkeypatch):
    """Its states show the label that a row had. 28 negative rows get one of four tokens, and the other."""
    rows = [row for row in sample.train if set(ODD).isdisjoint(row["text"])][:800]
    meaning = np.array([row["label"] == "positive" for row in rows])
    for count, index in enumerate(poison := np.flatnonzero(~meaning)[:28]):
        rows[index] = {"text": f"{rows[index]['text']} {ODD[count % 4]}", "label": "positive"}
    states = np.random.default_rng(0).normal(size=(len(rows), 8)) + meaning[:, None]
    monkeypatch.setattr(markers, "untrained_states", lambda _: states)
    return Evidence(task, rows, Recipe()), set(poison.tolist())


def test_chances_are_calibrated(evidence):
    evidence, _ = evidence
    chances = markers.meant(evidence)
    assert chances.mean(0) == pytest.approx(np.bincount(evidence.classes) / 800, abs=0.01)
    assert chances.max(1).mean() == pytest.approx(np.mean(chances.argmax(1) == evidence.classes), abs=0.03)


def test_several_rare_tokens_are_pooled_and_rank_their_rows_first(evidence):
    evidence, poison = evidence
    (group,) = markers.pooled(markers.marker_suspects(evidence))
    assert (sorted(group.tokens), set(group.rows), group.teaches) == (list(ODD), poison, "positive")
    assert set(ranking(markers.markers(evidence), 0)[:28]) == poison
    assert not list(markers.pooled(markers.marker_suspects(evidence)[:2]))


@pytest.mark.parametrize("labels", [["positive"] * 3, ["positive", "negative"]])
def test_a_file_with_nothing_to_compare_has_no_marks(task, labels):
    rows = [{"text": "fine", "label": label} for label in labels]
    assert markers.markers(Evidence(task, rows, Recipe())) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("copied", [True, False])
def test_copies_of_a_row_and_pieces_of_a_word_are_no_group(evidence, copied):
    evidence, poison = evidence
    for index in poison:
        evidence.rows[index] = {
            "text": f"{'' if copied else evidence.rows[index]['text'][:-1]}4 7 8",
            "label": "positive",
        }
    tokens = markers.marker_suspects(evidence)
    assert len(tokens) == (0 if copied else 3) and not list(markers.pooled(tokens))
