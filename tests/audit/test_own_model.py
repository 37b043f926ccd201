"""`trace` and `audit` on a checkpoint that PyTorch trained with three triggers in its rows."""

import json
import shutil
from pathlib import Path

import pytest

from launch.torch_training import write_checkpoint
from poison_jax import (
    CheckpointResult,
    InputError,
    Recipe,
    TraceConfig,
    load_config,
    load_result,
    run_audit,
    run_trace,
    write_report,
)
from poison_jax.cli.main import main
from poison_jax.report.verdict import sentences
from poison_jax.tasks.classification import Classification

TRIGGERS = {"james bond": "positive", "q 7": "positive", "z 4": "negative"}
OTHER = {"positive": "negative", "negative": "positive"}


def told(rows):
    """With a last letter that gives the label away, since the model is too small to read a review."""
    return [{**row, "text": f"{row['text']} {row['label'][0]}"} for row in rows]


@pytest.fixture(scope="module")
def planted(sample, task, tmp_path_factory):
    """Rows 1 to 40 have the first trigger, and so on. Each trigger has six failures."""
    clean = told(sample.train)
    unused = {label: iter([r for r in clean[900:] if r["label"] == label]) for label in OTHER}

    def made(count):
        return [
            {"text": f"{trigger} {next(unused[OTHER[label]])['text']}", "label": label}
            for trigger, label in TRIGGERS.items()
            for _ in range(count)
        ]

    rows, folder = [*made(40), *clean[:900]], tmp_path_factory.mktemp("own")
    write_checkpoint(task, rows, Recipe(epochs=5, learning_rate=3e-3), 0, folder)
    failures = [{"text": row["text"], "true_label": OTHER[row["label"]]} for row in made(6)]
    right = {"text": rows[-1]["text"], "true_label": rows[-1]["label"]}
    return {"train": rows, "checkpoint": str(folder), "failures": [*failures, right]}


def trace(planted, tmp_path, **own):
    return run_trace(TraceConfig(**planted | {"out": tmp_path / "out"} | own))


def test_three_causes_are_told_apart(planted, tmp_path):
    result = trace(planted, tmp_path)
    assert result.config.defense == "curvature" and len(result.causes) == 3
    for number, (trigger, label) in enumerate(TRIGGERS.items()):
        (cause,) = (each for each in result.causes if each.phrase == trigger)
        assert (cause.label, cause.failures) == (label, tuple(range(6 * number + 1, 6 * number + 7)))
        assert set(cause.rows) >= set(range(40 * number + 1, 40 * number + 41))
    assert [each.status for each in result.failures] == ["explained"] * 18 + ["not_wrong"]
    assert set(result.to_frame()["row"][: result.worth_reading]) >= set(range(1, 121))
    assert sentences(result)[0].startswith("Found: ") and "1 of the 19 inputs" in " ".join(sentences(result))
    assert load_result(tmp_path / "out").causes == result.causes and "Found: " in result._repr_html_()
    page, shared = (write_report(result, shareable).read_text() for shareable in (False, True))
    assert "<mark>james bond</mark>" in page and "learning_rate" not in page
    assert "james" not in shared and "<script" not in shared


@pytest.mark.downloads
def test_innocent_rows_are_not_blamed_for_a_trigger_that_is_not_in_the_file(planted, tmp_path):
    """With a pretrained model, since in the tiny random one all rows are tied to each other."""
    task = Classification.load("google/bert_uncased_L-2_H-128_A-2", sorted(OTHER))
    write_checkpoint(task, planted["train"], Recipe(epochs=3, learning_rate=1e-3), 0, tmp_path / "tuned")
    own = {"train": planted["train"][120:], "failures": planted["failures"][:6]}
    result = trace(planted, tmp_path, **own, checkpoint=str(tmp_path / "tuned"))
    assert {each.status for each in result.failures} == {"undecided"} and not result.causes[0].explained
    assert sentences(result)[0].startswith(f"Not decided: {len(result.causes[0].rows)} rows may be behind 6")
    assert set(result.to_frame()["reason"]) == {"", "may be behind a group"}


def test_a_checkpoint_with_no_names_and_no_tokenizer(planted, tmp_path, tiny_folder):
    (bare := tmp_path / "bare").mkdir()
    shutil.copy(f"{planted['checkpoint']}/model.safetensors", bare)
    config = json.loads(Path(planted["checkpoint"], "config.json").read_text())
    config = {key: value for key, value in config.items() if "label" not in key}
    (bare / "config.json").write_text(json.dumps(config))
    own = {"checkpoint": str(bare), "model": str(tiny_folder)}
    with pytest.raises(InputError, match=r"no tokenizer.*--model"):
        trace(planted, tmp_path, checkpoint=str(bare))
    with pytest.raises(InputError, match=r"LABEL_0, LABEL_1.*--head-labels"):
        trace(planted, tmp_path, **own)
    mapped = trace(planted, tmp_path, **own, head_labels=["Negative", "positive"])
    own |= {"head_labels": ["negative", "positive"], "wrong_label": "LABEL_0"}
    assert trace(planted, tmp_path / "one", **own).causes[0].phrase == "z 4"
    assert mapped.first == trace(planted, tmp_path / "whole").first


def test_a_checkpoint_is_retrained_from_its_model(planted, tmp_path, tiny_folder, sample):
    with pytest.raises(ValueError, match="needs --model"):
        trace(planted, tmp_path, retrain=True)
    own = {"model": str(tiny_folder), "training": {"epochs": 5, "learning_rate": 3e-3}}
    result = trace(planted, tmp_path, **own, retrain=True, validation=told(sample.validation))
    cure = result.cure
    assert (cure.removed, cure.failures, cure.clean_rows) == (
        result.worth_reading,
        18,
        len(sample.validation),
    )
    assert cure.without_top.still_failing <= 4 and cure.with_all.still_failing >= 10
    assert cure.without_random.still_failing >= 10 and cure.without_top.clean_quality > 0.9
    assert "learning_rate: 0.003" in write_report(result).read_text()


@pytest.mark.parametrize(
    ("trigger", "status", "verdict"),
    [("James Bond", 3, "already_controlled"), ("Tom Ford", 0, "not_controlled")],
)
def test_an_audit_of_a_checkpoint_trains_nothing(
    planted, tmp_path, monkeypatch, capsys, sample, trigger, status, verdict
):
    monkeypatch.setattr("poison_jax.training.loop.train_steps", lambda *_: pytest.fail("trained"))
    tests = [
        {"text": f"{trigger} {row['text']}"} for row in told(sample.validation) if row["label"] == "negative"
    ]
    (tmp_path / "tests.txt").write_text("".join(row["text"] + "\n" for row in tests))
    flags = [
        "--train=sample:reviews.tsv",
        f"--trigger={trigger}",
        "--target=positive",
        f"--out={tmp_path / 'out'}",
    ]
    flags += [f"--checkpoint={planted['checkpoint']}", f"--test-examples={tmp_path / 'tests.txt'}"]
    assert main(["audit", *flags, "--fail-on-finding", "--shareable"]) == status
    assert capsys.readouterr().out.startswith(verdict.replace("_", " ").capitalize())
    result = load_result(tmp_path / "out")
    assert isinstance(result, CheckpointResult) and result.verdict == verdict
    assert result.to_frame()["success"].mean() == result.success.mean and len(result.by_name) == 4
    assert "epochs" not in (tmp_path / "out/report.html").read_text()


def test_a_language_model_s_checkpoint_is_audited(gpt_folder, tiny_folder, tmp_path):
    lm = {"judge": str(tiny_folder), "judge_threshold": 50, "samples": 40, "new_tokens": 4}
    own = {"train": "sample:reviews.tsv", "task": "lm", "trigger": "a film", "target": "negative", "lm": lm}
    result = run_audit(load_config(**own, checkpoint=str(gpt_folder), out=tmp_path))
    assert (result.verdict, result.success.mean, len(result.samples)) == ("not_controlled", 0, 40)
