"""Machines with GPUs, simulated by their environment variables."""

import os
import sys
from types import SimpleNamespace

import jax
import pytest
import submitit
import yaml

from launch import hosts, slurm
from launch.gpu_shares import FRACTION, OLD_FRACTION, gpu_shares, slurm_task_gpus
from launch.sweep import read_jobs
from launch.workers import map_in_workers
from poison_jax import PoisonJaxError

VISIBLE = "CUDA_VISIBLE_DEVICES"


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    names = FRACTION, OLD_FRACTION, VISIBLE, "SLURM_GPUS_PER_TASK", "JAX_LOCAL_DEVICE_IDS"
    for name in names:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")


@pytest.mark.parametrize(
    ("visible", "shares"),
    [
        ("", [{}, {}]),
        ("4,5,6,7", [{VISIBLE: "4,6"}, {VISIBLE: "5,7"}]),
        ("3", [{VISIBLE: "3", FRACTION: "0.375"}] * 2),
        ("0,1", [{VISIBLE: gpu, FRACTION: f} for gpu, f in [("0", "0.375"), ("1", "0.75"), ("0", "0.375")]]),
    ],
)
def test_processes_get_their_own_gpus_or_parts_of_one(monkeypatch, visible, shares):
    monkeypatch.setenv(VISIBLE, visible)
    assert gpu_shares(len(shares)) == shares


def test_the_user_s_fraction_is_shared_on_the_gpu_that_the_driver_lists(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(OLD_FRACTION, "0.9")
    assert gpu_shares(3) == [{VISIBLE: "GPU-a", OLD_FRACTION: "0.3"}] * 3


@pytest.mark.skipif(sys.platform != "linux" or os.process_cpu_count() < 2, reason="needs two cores")
def test_a_worker_has_its_share(monkeypatch):
    monkeypatch.setenv(VISIBLE, "0")
    assert map_in_workers(os.getenv, [FRACTION], 2) == ["0.375"]


def in_slurm(monkeypatch, visible, layout, node=0, task=0, **others):
    named = {"STEP_TASKS_PER_NODE": layout, "NODEID": node, "LOCALID": task, **others}
    for name, value in named.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setenv(VISIBLE, visible)


@pytest.mark.parametrize(
    ("place", "others", "gpus"),
    [
        (("0,1,2,3", "1(x2)", 1), {}, [0, 1, 2, 3]),
        (("0,1,2,3", "4", 0, 2), {}, [2]),
        (("0,1,2,3", "4(x2),2", 2, 1), {}, [1, 3]),
        (("0", "4", 0, 3), {}, [0]),
        (("2,3", "2", 0, 1), {"GPUS_PER_TASK": 2}, [0, 1]),
        (("", "2"), {}, None),
    ],
)
def test_a_slurm_node_s_tasks_use_all_its_gpus(monkeypatch, place, others, gpus):
    in_slurm(monkeypatch, *place, **others)
    assert slurm_task_gpus() == gpus


def test_a_host_that_holds_gpus_does_not_run_on_the_cpu(monkeypatch):
    in_slurm(monkeypatch, "0,1", "1")
    joined = {}
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **how: joined.update(how))
    monkeypatch.setattr(sys, "argv", ["hosts", "audit"])
    with pytest.raises(SystemExit, match="holds 2 GPUs and JAX can use 0"):
        hosts.main()
    assert joined["local_device_ids"] == [0, 1]


@pytest.fixture
def plan(tmp_path):
    arms = [{"rows": "default", "counts": [5, 10, 20], "seeds": 2}]
    plan = {"config": "configs/paper/james-bond.yaml", "triggers": [{"trigger": "Bond"}], "arms": arms}
    (tmp_path / "plan.yaml").write_text(yaml.dump(plan | {"out": str(tmp_path)}))
    return tmp_path / "plan.yaml"


@pytest.fixture
def arrays(monkeypatch):
    """What a stand-in for submitit is given: for each array, each task's function and arguments."""
    arrays, job = [], SimpleNamespace(exception=lambda: None, result=str)

    def map_array(function, *columns):
        arrays.append([(function, *arguments) for arguments in zip(*columns, strict=True)])
        return [job] * len(arrays[-1])

    executor = SimpleNamespace(update_parameters=lambda **_: None, map_array=map_array)
    monkeypatch.setattr(submitit, "AutoExecutor", lambda *_: executor)
    return arrays


def test_each_gpu_of_an_array_has_a_victim_and_none_waits_for_a_search(plan, arrays):
    slurm.run_array(plan, "slurm", 16, 5, gpus=2)
    jobs = read_jobs(plan)
    seeds = [[[jobs[n].seed for n in work.args[1]] for _, work, *_ in array] for array in arrays[:2]]
    assert seeds == [[[seed] * 2] * 2 for seed in sorted({job.seed for job in jobs})]
    for task, *arguments in (task for array in arrays for task in array):
        with pytest.raises(PoisonJaxError, match="holds 2 GPUs and JAX can use 0"):
            task(*arguments)


def test_local_tasks_share_a_gpu(plan, arrays, monkeypatch):
    monkeypatch.setenv(VISIBLE, "0")
    slurm.run_array(plan, "local", 2, 5)
    assert [task[2:] for task in arrays[0]] == [(1, {VISIBLE: "0", FRACTION: "0.375"})] * 2
