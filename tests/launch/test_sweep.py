import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from launch import torch_victim
from launch.slurm import run_array
from launch.sweep import Sweep, read_jobs, run_sweep
from launch.workers import map_in_workers
from poison_jax import InputError, PoisonJaxError, run_craft
from poison_jax.audit import experiment, victims
from poison_jax.config.loading import read_yaml


@pytest.fixture
def write_sweep(make_config, tmp_path):
    def write(arms, **more):
        base = make_config(seed=11, training={"epochs": 1})
        (tmp_path / "base.yaml").write_text(base.model_dump_json(exclude_unset=True))
        triggers = [{"trigger": "bond"}, {"trigger": "james"}]
        places = {"config": str(tmp_path / "base.yaml"), "out": str(tmp_path / "sweep")}
        (tmp_path / "sweep.yaml").write_text(yaml.dump(places | {"triggers": triggers, "arms": arms} | more))
        return tmp_path / "sweep.yaml"

    return write


def test_a_sweep_shares_clean_victims_and_resumes(write_sweep, tmp_path, monkeypatch):
    sizes = []
    real = victims.train_victim
    monkeypatch.setattr(victims, "train_victim", lambda *args: sizes.append(len(args[1])) or real(*args))
    path = write_sweep(
        [{"rows": "neighbours", "counts": [2, 5], "seeds": 1}, {"rows": "flipped", "seeds": 1}], timed=True
    )
    table = run_sweep(path)
    assert sorted(sizes) == [1500, 1502, 1502, 1505, 1505, 1550]
    assert "| Search (s) |" in table
    assert re.search(r"\| james \| neighbours \| 5 \|.*% \| \d+ \|\n", table)
    assert "| **Mean** | neighbours | 2 |" in table
    assert (tmp_path / "sweep/figure.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "sweep/2-james/neighbours-5/poison.jsonl").read_text().splitlines()) == 5
    monkeypatch.setattr(experiment, "craft_poison", lambda *_: pytest.fail("searched again"))
    assert run_sweep(path) == table == (tmp_path / "sweep/table.md").read_text()
    assert len(sizes) == 6


def test_a_killed_sweep_leaves_no_worker_and_resumes(write_sweep, tmp_path, monkeypatch):
    path = write_sweep([{"rows": "overlap", "counts": [2, 5], "seeds": 1, "only": "james"}])
    cache = tmp_path / "cache"
    unbroken = run_sweep(path)
    monkeypatch.setenv("POISON_JAX_CACHE", str(cache))
    workers = min(2, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1
    process = subprocess.Popen([sys.executable, "-m", "launch.sweep", path, f"--workers={workers}"])
    while process.poll() is None and not any(cache.glob("outcomes-*/*.json")):
        time.sleep(0.01)
    children = psutil.Process(process.pid).children()
    process.kill()
    assert process.wait() == -9
    assert len(list(cache.glob("outcomes-*/*.json"))) < 4
    left = psutil.wait_procs(children, 5)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)
    assert run_sweep(path) == unbroken


def test_an_arm_can_keep_to_one_trigger(write_sweep):
    jobs = read_jobs(write_sweep([{"rows": "overlap", "seeds": 1, "only": "james"}]))
    assert [(job.config.trigger, job.rows) for job in jobs] == [
        ("bond", "none"),
        ("james", "none"),
        ("james", "overlap"),
    ]
    with pytest.raises(InputError, match="'Bond' is not one of the triggers"):
        read_jobs(write_sweep([{"rows": "overlap", "only": "Bond"}]))


def test_a_trigger_can_have_its_own_count(write_sweep):
    triggers = [{"trigger": "bond", "count": 3}, {"trigger": "james"}]
    jobs = read_jobs(write_sweep([{"rows": "overlap", "counts": [5, 7], "seeds": 1}], triggers=triggers))
    counts = [(job.config.trigger, job.config.count) for job in jobs if job.rows == "overlap"]
    assert counts == [("bond", 3), ("james", 5), ("james", 7)]


def test_a_slurm_array_does_all_the_training(write_sweep, tmp_path, monkeypatch):
    path = write_sweep([{"rows": "overlap", "counts": [7], "seeds": 1, "only": "james"}])
    plan = yaml.safe_load(path.read_text())
    path.write_text(yaml.dump(plan | {"triggers": plan["triggers"][1:]}))
    monkeypatch.setattr(experiment, "load_scenario", lambda *_: pytest.fail("settled on the login node"))
    assert "| james | overlap | 7 |" in run_array(path, "local", at_once=2, minutes=5)
    assert len(list((tmp_path / "sweep/logs").glob("*_log.out"))) == 3


def test_arms_that_would_share_a_line_are_refused(write_sweep):
    with pytest.raises(InputError, match="same name and count"):
        run_sweep(write_sweep([{"rows": "default"}, {"rows": "default", "settings": {"max_length": 20}}]))


def test_workers_keep_the_order_and_have_their_own_cores():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        with pytest.raises(InputError, match="--workers"):
            map_in_workers(abs, [1], 2)
        return
    assert map_in_workers(abs, [-3, 1, -2], 2) == [3, 1, 2]
    assert map_in_workers(os.sched_getaffinity, [0], 2)[0] < os.sched_getaffinity(0)
    with pytest.raises(PoisonJaxError, match="fewer --workers"):
        map_in_workers(os._exit, [1], 2)


def test_a_pytorch_victim_learns_from_exported_poison(make_config):
    config = make_config(method="overlap")
    run_craft(config)
    clean, poisoned = (int(n) for n in re.findall(r"\| (\d+)% \(", torch_victim.measure([config.out], 1)))
    assert poisoned > 90 > 60 > clean


@pytest.mark.parametrize("path", sorted(Path("configs/sweeps").glob("*.yaml")), ids=str)
def test_shipped_sweeps_are_valid(path):
    sweep = Sweep(**read_yaml(path))
    assert {job.config.trigger for job in sweep.jobs()} == {own["trigger"] for own in sweep.triggers}
