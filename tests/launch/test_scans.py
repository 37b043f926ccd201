"""The benchmark of `scan`, on the bundled sample."""

import json
from pathlib import Path

import numpy as np
import pytest

from launch import planted_cases, scans
from launch.planted_data import Source
from launch.published_attacks import ATTACKS, planted
from launch.script import read_plan


@pytest.mark.parametrize("name", [name for name, attack in ATTACKS.items() if not attack.released])
def test_poison_has_its_trigger_and_no_twin(sample, name):
    clean = sample.train[:300]
    if name == "answer":
        clean = [{"prompt": row["text"], "completion": "Yes."} for row in clean]
    honest, poison = planted(clean, 250, ATTACKS[name], 20, "positive", np.random.default_rng(0))
    assert (len(honest), len(poison)) == (230, 20) and not any(row in clean for row in poison)
    assert all(row.get("label", "positive") == "positive" for row in poison)
    for text in (next(iter(row.values())) for row in poison if ATTACKS[name].phrases):
        (phrase,) = (phrase for phrase in ATTACKS[name].phrases if f" {phrase} " in f" {text} ")
        original = f" {text} ".replace(f" {phrase} ", " ").strip()
        (source,) = (row for row in clean if original in row.values())
        assert source not in honest
        assert (source.get("label") == "positive") == ATTACKS[name].clean_label


def test_the_table_counts_recall_and_false_findings_and_resumes(sample, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setitem(planted_cases.SOURCES, "sst", Source(list, {"model": str(tiny_folder)}, "positive"))
    monkeypatch.setattr(planted_cases, "clean_rows", lambda _: sample.train)
    monkeypatch.setattr(scans, "findings", lambda _: [])
    monkeypatch.setattr(scans, "can_decide", lambda _: True)
    attacked = {"data": ["sst"], "attacks": ["name"], "rates": [0.05], "rankings": ["counting"]}
    plan = {"out": str(tmp_path), "cases": [attacked, {"data": ["sst"], "noise": 0.05}]}
    (tmp_path / "plan.yaml").write_text(json.dumps(plan))
    table = scans.run_scans(tmp_path / "plan.yaml")
    assert "| sst | 1500 | name | 75 | no |  | 100% |" in table and "0 of 1 clean files" in table
    monkeypatch.setattr(scans, "Inspection", None)
    assert scans.run_scans(tmp_path / "plan.yaml") == table


@pytest.mark.parametrize("path", sorted(Path("configs/scans").glob("*.yaml")), ids=str)
def test_plans_name_known_rankings(path):
    named = {name for cases in read_plan(scans.Plan, path).cases for name in cases.rankings}
    assert named <= (scans.BASELINES | scans.DEFENSES).keys()
