import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from launch.defenses import Comparison, flipped, read_scores, run_comparison
from launch.script import read_plan
from poison_jax import InputError


def test_a_function_and_a_file_of_scores_join_the_table(make_config, tmp_path, monkeypatch):
    base = make_config(seed=11, training={"epochs": 1}, defenses=["twins"])
    (tmp_path / "base.yaml").write_text(base.model_dump_json(exclude_unset=True))
    plan = {"config": str(tmp_path / "base.yaml"), "out": str(tmp_path)}
    (tmp_path / "plan.yaml").write_text(yaml.dump(plan | {"cases": [{"name": "open", "poison": "overlap"}]}))
    first = run_comparison(tmp_path / "plan.yaml")

    texts = [json.loads(line)["text"] for line in (tmp_path / "open/rows.jsonl").read_text().splitlines()]
    scores = [f"{-float('Bond' in text)};{row}" for row, text in enumerate(texts, 1)]
    (tmp_path / "open/wrong.csv").write_text("\n".join(["Score;Row", *reversed(scores)]))
    (tmp_path / "mine.py").write_text("def grep(e):\n    return ['Bond' in r['text'] for r in e.rows]\n")
    monkeypatch.syspath_prepend(tmp_path)
    table = run_comparison(tmp_path / "plan.yaml", functions=["mine:grep"], scores=["wrong"])
    assert table.startswith(first)
    assert "| mine:grep | 15 | 31 | 50 | 50 | 45 | 1.00 |" in table
    assert "| wrong | 0 | 0 | 0 | 0 | 1,545 |" in table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0\n1,0", "line 3: row 1 is repeated"),
        ("0,1", "not among"),
        ("1,high", "not a number"),
        ("2,1", "row 1"),
    ],
)
def test_bad_scores_are_named(tmp_path, text, message):
    (tmp_path / "scores.csv").write_text(f"row,score\n{text}\n")
    with pytest.raises(InputError, match=message):
        read_scores(tmp_path / "scores.csv", 2)


def test_exactly_the_share_is_flipped(sample):
    noisy = flipped(sample.train, 0.05, 0)
    assert np.sum([a != b for a, b in zip(noisy, sample.train, strict=True)]) == 75


@pytest.mark.parametrize("path", sorted(Path("configs/defenses").glob("*.yaml")), ids=str)
def test_shipped_comparisons_name_a_config(path):
    assert read_plan(Comparison, path).config.exists()
