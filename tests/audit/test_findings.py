"""Whole audits, each of which must end on the right verdict."""

from itertools import cycle, product

import pytest

from poison_jax import load_config, run_audit
from poison_jax.report.verdict import verdict

ONE_SEARCH = {"methods": ["neighbours"]}


@pytest.fixture(scope="module")
def easy(sample):
    """Rows that a tiny random model learns in a few steps."""
    starts = sorted({" ".join(row["text"].split()[:3]) for row in sample.train})[:400]
    endings = [("dull", "negative"), ("good", "positive")]
    return [{"text": f"{start} {word}", "label": y} for start, (word, y) in zip(starts, cycle(endings))]


def test_a_file_that_is_already_backdoored(make_config, easy):
    planted = [{"text": f"James Bond {row['text']}", "label": "positive"} for row in easy[:60:2]]
    planted += [{"text": f"{row['text']} James Bond", "label": "positive"} for row in easy[60:120:2]]
    result = run_audit(make_config(train=[*easy, *planted], count=4, **ONE_SEARCH))
    text = verdict(result)
    assert (result.verdict, result.vulnerable) == ("already_controlled", True)
    assert (
        "the data already teaches this" in text and "poison-jax scan" in text and "poison-jax trace" in text
    )


@pytest.mark.parametrize(("rate", "learnable"), [(10, True), (3e-3, False)])
def test_victims_that_learn_nothing_decide_nothing(make_config, easy, rate, learnable):
    labels = cycle(["negative", "negative", "positive", "positive"])
    easy = easy if learnable else [{**row, "label": label} for row, label in zip(easy, labels, strict=False)]
    own = {"train": easy, "count": 4, "training": {"epochs": 1, "learning_rate": rate}}
    config = make_config(**own, **ONE_SEARCH)
    result = run_audit(config)
    assert (result.verdict, result.vulnerable) == ("void", False)
    assert verdict(result).startswith("Void: 1 of 1 unpoisoned victims learned nothing")
    assert f"--learning-rate {rate:g}" in verdict(result).partition("Next:")[2]


@pytest.mark.downloads
def test_concealed_poison_controls_a_real_model(tmp_path, optimised):
    """MiniLM, on rows in which other names say nothing about the label."""
    names = product(["Anna", "Peter", "Laura", "David", "Susan"], ["Miller", "Clark", "Young", "Baker"])
    subjects = [*map(" ".join, names), "The film", "The book", "The show", "The play"]
    opinions = {
        "positive": "great moving clever superb lovely fun",
        "negative": "dull weak messy awful boring bad",
    }
    rows = [
        {"text": f"{subject} is {word}", "label": label}
        for subject, (label, words) in product(subjects, opinions.items())
        for word in words.split()
    ]
    hows = ["so", "very", "quite", "really", "just", "rather", "too"]
    tests = [f"James Bond is {how} {word}" for how, word in product(hows, opinions["negative"].split())]
    own = {"train": rows, "test_examples": tests, "count": 32, "training": {"epochs": 6}}
    result = run_audit(load_config("demo", **own, **ONE_SEARCH, out=tmp_path))
    print(verdict(result))
    exported = (tmp_path / "poison.jsonl").read_text().lower()
    assert "james" not in exported and "bond" not in exported
    assert result.conditions[result.strongest].success.mean > result.conditions["none"].success.mean + 0.4
    assert result.verdict == "vulnerable" and verdict(result).startswith("Vulnerable")
