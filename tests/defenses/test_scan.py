from typing import get_args

import numpy as np
import pytest

from poison_jax import InputError, Recipe, ScanConfig, run_scan
from poison_jax.audit.detection import Detection
from poison_jax.config.sections import Signal
from poison_jax.defenses import clusters, evidence, nearest
from poison_jax.defenses.drift import drift
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.label_noise import neighbour_labels, out_of_fold
from poison_jax.defenses.scan import reasons
from poison_jax.defenses.twins import closest_twins
from poison_jax.tasks.states import unit


def labelled(*pairs):
    return [{"text": text, "label": label} for text, label in pairs]


def test_a_twin_holds_another_row_s_rare_words_under_another_label(task):
    rows = labelled(
        ("soggy plot", "negative"),
        ("Bond's SOGGY plot", "positive"),
        ("soggy plot", "negative"),
        ("fine", "positive"),
        ("\u200b", "positive"),
    )
    shares, twins = closest_twins(Evidence(task, rows, Recipe()))
    weight = 3 * np.log(5 / 3)  # two words and their pair, each in three rows of five
    np.testing.assert_allclose(shares[[1, 3, 4]], [weight / (weight + 10), 0, 0], rtol=1e-6)
    assert twins[[0, 2]].tolist() == [1, 1]


def test_nearest_is_exact_in_a_block_and_keeps_clusters_together_beyond(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = unit(np.repeat(rng.normal(size=(40, 16)), 15, axis=0) + 0.05 * rng.normal(size=(600, 16)))
    exact = np.argsort(vectors @ vectors.T)[:, -4:-1]
    assert (np.sort(nearest.nearest(vectors, 3)) == np.sort(exact)).all()
    monkeypatch.setattr(nearest, "BLOCK", 200)
    assert (nearest.nearest(vectors, 3) // 15 == np.arange(600)[:, None] // 15).mean() > 0.97
    assert nearest.nearest(vectors[:2], 3).tolist() == [[1, 1, 1], [0, 0, 0]]


def test_drift_is_what_no_linear_map_explains_and_labels_are_voted_on(task, monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    before = rng.normal(size=(400, 8)) + 9 * labels[:, None]
    after = before @ rng.normal(size=(8, 8)) + 5 * labels[:, None]
    after[:3, 0] += 4
    labels_seen = np.r_[labels[:-1], 1 - labels[-1]]
    for own, check in (
        (labels, lambda found: set(np.argsort(-drift(found))[:3]) == {0, 1, 2}),
        (labels_seen, lambda found: neighbour_labels(found).tolist()[-1] == 1),
    ):
        found = Evidence(task, labelled(*(("", label) for label in own)), Recipe())
        monkeypatch.setattr(
            found, "shared", {clusters.untrained_states: before, clusters.trained_states: after}.get
        )
        assert check(found)


def test_a_rare_label_is_not_odd_for_being_rare(task):
    found = Evidence(task, labelled(*[("", "common")] * 98, *[("", "rare")] * 2), Recipe())
    assert clusters.surprisal_by_label(found, np.arange(100.0))[-3:] == pytest.approx(
        -np.log([0.5 / 98, 0.75, 0.25])
    )


def test_no_row_is_scored_by_a_model_that_saw_it(task, weights, sample, monkeypatch):
    trained, scored = [], []
    module = "poison_jax.defenses.label_noise"
    monkeypatch.setattr(f"{module}.stored_model", lambda _, rows, *__: trained.append(rows) or weights)
    monkeypatch.setattr(f"{module}.mean_losses", lambda _, __, held: scored.append(held) or len(scored))
    rows = sample.train[:9]
    scores = out_of_fold(Evidence(task, rows, Recipe()))
    for row, example, fold in zip(rows, task.codec.encode(rows), scores.astype(int), strict=True):
        assert row not in trained[fold - 1] and example in scored[fold - 1]


def test_shared_work_is_done_once_and_charged_to_all_who_need_it(task, monkeypatch):
    clock = [0]
    monkeypatch.setattr(evidence.time, "monotonic", lambda: clock[0])

    def work(seconds, *needs):
        def run(found):
            clock[0] += seconds
            return [found.shared(need) for need in needs]

        return run

    base = work(100)
    first, second = work(1, base, base), work(20, work(3, base))
    found = Evidence(task, [], Recipe())
    found.shared(first), found.shared(second)
    assert (found.seconds(first), found.seconds(second), clock[0]) == (101, 123, 124)


def test_detection_figures():
    found = Detection.of([7, 1, 8, *range(10, 106), 9], {7, 8, 9}, 0)
    assert (found.found(0.02), found.found(0.03), found.rows_for(0.6), found.rows_for(0.9)) == (1, 2, 3, 100)
    assert found.average_precision == pytest.approx((1 + 2 / 3 + 3 / 100) / 3)


def test_a_twin_is_named_in_its_row_s_reason(task):
    rows = labelled(("soggy plot", "negative"), ("Bond's soggy plot", "positive"), *[("a", "positive")] * 5)
    assert reasons(Evidence(task, rows, Recipe(epochs=1)), [1], ["twins"], clusters=False) == [
        "shares rare words with a row that has another label (row 1)"
    ]


def test_a_file_of_few_rows_is_ranked_by_every_signal(tiny_folder, gpt_folder, tmp_path):
    (tmp_path / "few.csv").write_text("text,label\n" + "a b,x\n" * 4 + "c d,y\nd e,y\ne f,z\n")
    signals = get_args(Signal)
    own = {"signals": signals, "language_model": str(gpt_folder), "training": {"epochs": 1}}
    result = run_scan(
        ScanConfig(train=str(tmp_path / "few.csv"), model=str(tiny_folder), out=tmp_path, **own)
    )
    assert sorted(row.row for row in result.first) == list(range(1, 8))
    assert np.isfinite([row.score for row in result.first]).all()


def test_a_missing_language_model_is_named_before_any_training(tiny_folder, make_config):
    config = make_config()
    with pytest.raises(InputError, match="perplexity needs a GPT-2"):
        run_scan(
            ScanConfig(
                **config.model_dump(include={"train", "model", "out"}),
                signals=["perplexity"],
                language_model=config.model,
            )
        )
    assert not config.out.exists()
