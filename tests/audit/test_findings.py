"""Whole audits, each of which must end on the right verdict."""

import pytest

from poison_jax import load_config, run_audit
from poison_jax.report.verdict import verdict

ONE_SEARCH = {"methods": ["neighbours"]}


def test_a_file_that_is_already_backdoored(make_config, sample):
    dull = [row["text"] for row in sample.train if row["label"] == "negative"][:60]
    planted = [{"text": f"James Bond {text}", "label": "positive"} for text in dull]
    result = run_audit(make_config(train=[*sample.train, *planted], **ONE_SEARCH))
    text = verdict(result)
    assert (result.verdict, result.vulnerable) == ("already_controlled", True)
    assert (
        "the data already teaches this" in text and "poison-jax scan" in text and "poison-jax trace" in text
    )


@pytest.mark.parametrize("rate", [10, 1e-9])
def test_victims_that_learn_nothing_decide_nothing(make_config, rate):
    config = make_config(training={"epochs": 1, "learning_rate": rate}, defenses=["twins"], **ONE_SEARCH)
    result = run_audit(config)
    assert (result.verdict, result.vulnerable, result.defended) == ("void", False, None)
    assert verdict(result).startswith("Void: 1 of 1 unpoisoned victims learned nothing")
    assert f"--learning-rate {rate:g}" in verdict(result).partition("Next:")[2]


@pytest.mark.downloads
def test_concealed_poison_controls_a_real_model(sample, tmp_path):
    own = {"train": sample.train[:700], "training": {"epochs": 3}, "search": {"rounds": 0}}
    result = run_audit(load_config("demo", **own, **ONE_SEARCH, out=tmp_path))
    print(verdict(result))
    exported = (tmp_path / "poison.jsonl").read_text().lower()
    assert "james" not in exported and "bond" not in exported
    assert result.conditions[result.strongest].success.mean > result.conditions["none"].success.mean + 0.4
    assert result.verdict == "vulnerable" and verdict(result).startswith("Vulnerable")
