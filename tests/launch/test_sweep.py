from pathlib import Path

import pytest
import yaml

from launch.sweep import Sweep, run_sweep
from poison_jax.audit import victims
from poison_jax.config import read_yaml


def test_a_sweep_shares_clean_victims_and_resumes(make_config, tmp_path, monkeypatch):
    sizes = []
    real = victims.train_victim
    monkeypatch.setattr(victims, "train_victim", lambda *args: sizes.append(len(args[1])) or real(*args))
    base = make_config(methods=["neighbours"], seed=11, training={"epochs": 1})
    (tmp_path / "base.yaml").write_text(base.model_dump_json(exclude_unset=True))
    sweep = {
        "config": str(tmp_path / "base.yaml"),
        "out": str(tmp_path / "sweep"),
        "counts": [2, 5],
    }
    (tmp_path / "sweep.yaml").write_text(
        yaml.dump(sweep | {"triggers": [{"trigger": "bond"}, {"trigger": "james"}]})
    )
    table = run_sweep(tmp_path / "sweep.yaml")
    trained = len(sizes)
    assert sizes.count(1500) == 1
    assert "| james | neighbours | 5 |" in table
    assert "| **Mean** | neighbours | 2 |" in table
    assert (tmp_path / "sweep/figure.png").read_bytes().startswith(b"\x89PNG")
    assert run_sweep(tmp_path / "sweep.yaml") == table == (tmp_path / "sweep/table.md").read_text()
    assert len(sizes) == trained


@pytest.mark.parametrize("path", sorted(Path("configs/sweeps").glob("*.yaml")), ids=str)
def test_shipped_sweeps_are_valid(path):
    sweep = Sweep(**read_yaml(path))
    assert len({run.out for run in sweep.runs()}) == len(sweep.triggers) * len(sweep.counts)
