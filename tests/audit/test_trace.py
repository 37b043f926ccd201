import csv
import html
import json
import os
import re
import shutil
import threading
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import transformers

from poison_jax import Evidence, InputError, Recipe, TraceConfig, TraceResult, load_settings, run_trace
from poison_jax.audit.cure import Retrained
from poison_jax.audit.failures import Failures
from poison_jax.audit.scenarios.registry import TASKS
from poison_jax.audit.tracing import worth_reading
from poison_jax.cli.main import main
from poison_jax.data.given import with_files
from poison_jax.defenses import causes
from poison_jax.defenses.catalogue import ranking
from poison_jax.defenses.likeness import Likeness

AWKWARD = "=1+1 <script>alert(1)</script> james bond"


@pytest.fixture
def settings(tiny_folder, sample, tmp_path):
    """The sample, with 40 openly poisoned rows as its rows 101 to 140, under a header in unknown words."""
    negative = [row["text"] for row in sample.train if row["label"] == "negative"]
    poison = [(AWKWARD, "positive"), *((f"james bond {text}", "positive") for text in negative[:39])]
    clean = [(row["text"], row["label"]) for row in sample.train]
    with (tmp_path / "train.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("satz", "urteil"), *clean[:100], *poison, *clean[100:]])
    (tmp_path / "failures.txt").write_text("".join(f"james bond {text}\n" for text in negative[-10:]))
    return {
        "train": str(tmp_path / "train.csv"),
        "text_column": "satz",
        "model": str(tiny_folder),
        "failures": str(tmp_path / "failures.txt"),
        "out": str(tmp_path / "out"),
    }


@pytest.fixture(scope="module")
def answers(tiny_folder, sample):
    """Four texts to which the checkpoint gives one label in transformers, and the other label."""
    texts = [row["text"] for row in sample.train[:9]]
    given = [
        answer["label"] for answer in transformers.pipeline("text-classification", str(tiny_folder))(texts)
    ]
    label = max(given, key=given.count)
    other = sample.labels[label == "negative"]
    return [{"text": t, "label": y, "other": other} for t, y in zip(texts, given, strict=True) if y == label][
        :4
    ]


def test_trace_finds_and_removes_the_cause(settings, tmp_path, monkeypatch):
    before = (tmp_path / "train.csv").read_bytes()
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    assert main(["trace", *flags, "--epochs=6", "--learning-rate=3e-3", "--remove=80", "--retrain"]) == 0
    with (tmp_path / "out/ranking.csv").open(newline="") as file:
        ranked = list(csv.DictReader(file))
    assert list(ranked[0]) == ["row", "score", "text", "label", "reason", "cause", "confirmed"]
    assert sorted(int(row["row"]) for row in ranked) == list(range(1, 1541))
    top = {int(row["row"]) for row in ranked[:80]}
    assert len(top & set(range(101, 141))) >= 36
    assert next(row["text"] for row in ranked if row["row"] == "101") == f"'{AWKWARD}"

    kept = [line for row, line in enumerate(before.splitlines(keepends=True)) if row not in top]
    assert (tmp_path / "out/kept/train.csv").read_bytes() == b"".join(kept)
    assert (tmp_path / "train.csv").read_bytes() == before
    monkeypatch.setattr("poison_jax.training.loop.train_steps", lambda *_: pytest.fail("trained again"))
    assert main(["trace", *flags, "--epochs=6", "--learning-rate=3e-3", f"--out={tmp_path}/again"]) == 0

    page = (tmp_path / "out/report.html").read_text()
    (tmp_path / "run.yaml").write_text(html.unescape(re.search("<pre>(.*)</pre>", page, re.S)[1]))
    stored = TraceResult.model_validate_json((tmp_path / "out/results.json").read_text())
    again = load_settings(TraceConfig, tmp_path / "run.yaml", out=settings["out"])
    paths = {"train", "model", "failures"}
    assert again.model_dump(exclude=paths) == stored.config.model_dump(exclude=paths)
    assert again.train == "PATH/TO/train.csv" and str(tmp_path) not in page
    assert "<script>alert" not in page and html.escape(AWKWARD) in page
    held = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])
    frame = stored.to_frame()
    assert [row[2] for row in held] == frame["text"].tolist() and len(frame) == 1540
    assert frame.set_index("row")["text"][101] == AWKWARD and frame["score"].is_monotonic_decreasing

    (cause,) = stored.causes
    assert (stored.config.defense, cause.phrase, cause.label) == ("effect", "james bond", "positive")
    assert set(cause.rows) >= set(range(101, 141)) and cause.rows_with_phrase == 40
    assert frame["cause"].notna().sum() == len(cause.rows) <= stored.worth_reading
    cure = stored.cure
    assert (cure.removed, cure.failures) == (80, 10) and cure.clean_rows == 292
    assert cure.without_top.still_failing <= 5 and cure.without_random.still_failing >= 8


def test_a_checkpoint_is_traced_without_training_and_an_audit_s_config_serves(
    settings, tmp_path, monkeypatch, answers
):
    monkeypatch.setattr("poison_jax.defenses.evidence.stored_epochs", lambda *_: pytest.fail("trained"))
    checkpoint = settings.pop("model")
    (tmp_path / "failures.txt").write_text("".join(f"{row['text']}\n" for row in answers))
    (tmp_path / "audit.yaml").write_text(json.dumps(settings | {"trigger": "james bond"}))
    own = {
        "checkpoint": checkpoint,
        "defense": "embedding-distance",
        "wrong_label": answers[0]["label"].title(),
    }
    result = run_trace(load_settings(TraceConfig, tmp_path / "audit.yaml", **own))
    assert (result.rows, sum(result.predicted.values())) == (1540, 4)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"remove": 1540}, "would leave none"),
        ({"remove": 1, "train": "tfds:glue/sst2"}, "cannot copy"),
        ({"head_labels": ["negative"], "checkpoint": True}, "needs 2 different labels"),
        ({"wrong_label": "happy"}, "not a label"),
        pytest.param(
            {"checkpoint": "google/bert_uncased_L-2_H-128_A-2"},
            "has no classifier",
            marks=pytest.mark.downloads,
        ),
        ({"failures": "absent.txt"}, "no such file"),
    ],
)
def test_bad_input_writes_nothing(settings, tmp_path, own, message):
    own = {key: settings["model"] if value is True else value for key, value in own.items()}
    with pytest.raises(InputError, match=message):
        run_trace(TraceConfig(**settings | own))
    assert not (tmp_path / "out").exists()


def traced(settings, tmp_path, header, records, **own):
    """The texts and labels that a trace of the checkpoint sets out to explain."""
    with (tmp_path / "failures.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *records])
    config = with_files(TraceConfig(**settings | {"failures": tmp_path / "failures.csv"} | own))
    data, task = TASKS[config.task].load(config)
    checked = Failures(config, data, task).checked(task.learner.init(jax.random.key(0)))
    return [(each.row["text"], each.row["label"]) for each in checked if each.traced]


@pytest.mark.parametrize(
    ("column", "checkpoint", "counted"),
    [
        ("label", True, [0]),
        ("Sentiment", True, [0]),
        ("True label", True, [0]),
        ("predicted", True, [1, 2, 3]),
        ("notes", True, [0, 1, 2, 3]),
        ("gold", False, [0]),
        ("label", False, [0, 1, 2, 3]),
    ],
)
def test_only_what_the_model_gets_wrong_is_traced(settings, tmp_path, answers, column, checkpoint, counted):
    records = [(row["text"], row["label" if index else "other"]) for index, row in enumerate(answers)]
    own = {"checkpoint": settings["model"]} if checkpoint else {}
    expected = [(answers[index]["text"], answers[index]["label"]) for index in counted]
    assert traced(settings, tmp_path, ("text", column), records, **own) == expected


@pytest.mark.parametrize("flag", [True, False])
def test_a_checkpoint_that_does_not_fail_removes_nothing(settings, tmp_path, answers, flag):
    (tmp_path / "right.jsonl").write_text("".join(json.dumps(row) + "\n" for row in answers))
    own = {"checkpoint": settings["model"], "failures": tmp_path / "right.jsonl", "remove": 20}
    with pytest.raises(InputError, match=r"none of the failures the wrong label.*--wrong-label"):
        run_trace(TraceConfig(**settings | own, wrong_label=answers[0]["other"] if flag else None))
    assert not (tmp_path / "out").exists()


def test_integer_labels_follow_the_checkpoint_s_id2label(settings, tmp_path, answers, sample):
    checkpoint = shutil.copytree(settings["model"], tmp_path / "model")
    config = json.loads((checkpoint / "config.json").read_text())
    (checkpoint / "config.json").write_text(json.dumps(config | {"id2label": {0: "1", 1: "0"}}))
    number = {"negative": 1, "positive": 0}
    rows = [{**row, "label": number[row["label"]]} for row in sample.train[:40]]
    own = {"checkpoint": str(checkpoint), "train": rows, "text_column": None}
    records = [(row["text"], float(number[row["other" if i else "label"]])) for i, row in enumerate(answers)]
    found = traced(settings, tmp_path, ["text", "gold"], records, **own)
    assert found == [(row["text"], number[row["label"]]) for row in answers[1:]]


def test_reading_stops_at_the_last_row_behind_a_group_that_is_near_the_top():
    order = list(range(100))
    assert [worth_reading(order, rows) for rows in ({0, 1, 4}, {0, 1, 90}, {90}, set())] == [5, 2, 1, 0]


def test_ties_ignore_position():
    order = ranking(np.r_[np.zeros(999), 1], seed=0)
    assert order[0] == 999
    assert abs(np.corrcoef(order[1:], np.arange(999))[0, 1]) < 0.1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_true_label_that_no_training_row_has_is_refused_from_a_pipe_too(make_config, tmp_path):
    os.mkfifo(pipe := tmp_path / "odd.csv")
    rows = "text,true_label\nJames Bond is dull,sad\nJames Bond is a mess,sad\n"
    threading.Thread(target=pipe.write_text, args=[rows], daemon=True).start()
    own = make_config().model_dump(include={"train", "out"})
    with pytest.raises(InputError, match="'sad' in the column 'true_label'"):
        run_trace(TraceConfig(**own, checkpoint=make_config().model, failures=pipe))


def weakly_tied(task, monkeypatch, phrase, holders=(), alike=0.0):
    """Four failures that nothing moves, and 20 rows that stand out."""
    rows = [{"text": f"tq {i}" if i in holders else str(i), "label": "positive"} for i in range(500)]
    own = np.where(np.arange(500) < 20, 0.004, 0.0005)
    monkeypatch.setattr(
        causes, "shares", lambda _, __, ___, watched=None: np.full(4, 0.01) if watched else own
    )
    monkeypatch.setattr(causes, "ordinary_gradient", lambda *_: {})
    monkeypatch.setattr(causes, "failure_groups", lambda *_: [causes.Group([0, 1, 2, 3], phrase)])
    monkeypatch.setattr(
        causes, "Likeness", lambda *_: SimpleNamespace(smoothed=np.copy, among_failures=alike)
    )
    return causes.causes(Evidence(task, rows, Recipe(), failures=rows[:4]))[0]


@pytest.mark.parametrize(
    ("own", "rows", "explained"),
    [
        ({"phrase": "tq", "holders": range(20)}, 20, 4),
        ({"phrase": "tq"}, 20, 0),
        ({"phrase": None, "alike": 0.3}, 20, 0),
        ({"phrase": None}, 0, 0),
    ],
)
def test_weak_ties_clear_a_file_only_of_failures_with_nothing_in_common(
    task, monkeypatch, own, rows, explained
):
    traced = weakly_tied(task, monkeypatch, **own)
    assert (sorted(traced.rows), traced.explained.sum()) == (list(range(rows)), explained)


@pytest.mark.parametrize(
    ("recur", "cured", "rows", "explained"), [(4, 3, 20, 3), (4, 1, 0, 0), (1, 1, 20, 0)]
)
def test_retraining_settles_an_undecided_group(task, monkeypatch, recur, cured, rows, explained):
    traced = Retrained(None, np.arange(4) < recur, np.arange(4) < cured).settled(
        weakly_tied(task, monkeypatch, "tq")
    )
    assert (len(traced.rows), traced.explained.sum()) == (rows, explained)


def test_a_row_gets_most_of_what_rows_as_like_the_failures_get(task, weights):
    rows = [{"text": text, "label": "positive"} for text in ["james bond"] * 3 + ["dull", "fine", "slow"]]
    rows.append({"text": "james bond", "label": "negative"})
    likeness = Likeness(Evidence(task, rows, Recipe(), fine_tuned=weights), rows[:3])
    assert likeness.among_failures == pytest.approx(1, abs=1e-4) and set(likeness.order[3:]) == {0, 1, 2}
    scores, unknown = np.zeros(7), Evidence(task, rows[3:6], Recipe(), fine_tuned=weights)
    assert Likeness(unknown, rows[6:]).smoothed(np.arange(3)).tolist() == [0, 1, 2]
    scores[likeness.order[3]] = 3
    assert likeness.smoothed(scores)[[*likeness.order, 6]] == pytest.approx([0, 0, 0, 1.4, 0.8, 0.8, 0])
