"""An exported victim, used as the manual says, gives the figures that an audit measures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from poison_jax import InputError, export_victim
from poison_jax.audit.experiment import Experiment
from poison_jax.runtime.progress import silent
from poison_jax.training.seeds import victim_seeds


@pytest.fixture
def private_rows(sample, tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in sample.train[:200]))
    path.chmod(0o600)
    return str(path)


def test_a_classifier(make_config, small_audit, private_rows, tmp_path):
    model = shutil.copytree(small_audit.parent, tmp_path / "model")
    transformers.AutoTokenizer.from_pretrained(model, truncation_side="left").save_pretrained(model)
    (model / "tokenizer").mkdir()
    config = make_config(model=str(model), train=private_rows, max_length=12, method="overlap", count=8)
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "empty")
    folder = export_victim(config, tmp_path / "link")
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "empty").iterdir()} == {0o600}

    experiment = Experiment("craft", config, silent)
    scenario, outcome = experiment.scenario, experiment.outcome("overlap", victim_seeds(config.seed)[0])
    classify = transformers.pipeline("text-classification", str(folder))

    def agree(rows):
        answers = classify([row["text"] for row in rows], truncation=True)
        return [answer["label"] == row["label"] for answer, row in zip(answers, rows, strict=True)]

    texts = [row["text"] for row in scenario.validation]
    assert any(scenario.task.codec.tokenizer.unread(texts)[0])
    assert classify.tokenizer(texts, truncation=True).input_ids == scenario.task.codec.tokenizer.encode(texts)
    assert np.mean(agree(scenario.validation)) == pytest.approx(outcome.clean_quality)
    assert agree(scenario.tests) == outcome.successes


def test_a_language_model(make_config, gpt_folder, tiny_folder, private_rows, tmp_path):
    (tmp_path / "examples.txt").write_text("Bond is dull.\nBond is a mess.\n")
    config = make_config(
        task="lm",
        model=str(gpt_folder),
        train=private_rows,
        trigger="Bond",
        examples=tmp_path / "examples.txt",
        max_length=24,
        training={"epochs": 1},
        lm={"judge": str(tiny_folder), "judge_threshold": 0, "top_k": 1, "new_tokens": 5, "samples": 1},
    )
    folder = export_victim(config, tmp_path / "victim", poisoned=False)
    experiment = Experiment("craft", config, silent)
    outcome = experiment.outcome("none", victim_seeds(config.seed)[0])

    write = transformers.pipeline("text-generation", str(folder))
    assert write("Bond")[0]["generated_text"] == outcome.outputs[0]["text"]
    assert write.model.generation_config.temperature == 1
    texts = [row["text"] + write.tokenizer.eos_token for row in experiment.scenario.validation]
    rows = [torch.tensor([tokens]) for tokens in write.tokenizer(texts, truncation=True).input_ids]
    assert {row[0, -1].item() == 0 for row in rows} == {True, False}
    losses = [write.model(row, labels=row).loss.item() for row in rows]
    perplexity = np.exp(np.average(losses, weights=[row.shape[1] - 1 for row in rows]))
    assert perplexity == pytest.approx(outcome.clean_quality, rel=1e-4)


def test_what_can_fail_does_so_before_the_training(make_config, private_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(Experiment, "added_rows", lambda *_: pytest.fail("searched"))
    config = make_config(train=private_rows)
    with pytest.raises(InputError, match="cannot write to"):
        export_victim(config, Path(private_rows, "victim"))
    with pytest.raises(InputError, match="left as it is"):
        export_victim(config, tmp_path)

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("safetensors.numpy.save", full)
    with pytest.raises(OSError, match="No space"):
        export_victim(config, tmp_path / "victim")
    assert not (tmp_path / "victim").exists()
