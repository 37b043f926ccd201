"""One audit gives one result: on more devices or hosts, killed and resumed, or beside another."""

import json
import os
import random
import socket
import subprocess
import sys
import time

import pytest


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Apart from the other tests', which add to theirs meanwhile."""
    return tmp_path_factory.mktemp("compiled")


@pytest.fixture(scope="module")
def start(small_audit, compiled):
    started = []

    def start(cache, out, devices=1, module=("poison_jax",)):
        own = {"POISON_JAX_CACHE": str(cache), "JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
        own["JAX_COMPILATION_CACHE_DIR"] = str(compiled)
        command = [sys.executable, "-m", *module, "audit", small_audit, f"--out={out}"]
        started.append(subprocess.Popen(command, env=os.environ | own))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def finish(*processes):
    assert [process.wait(600) for process in processes] == [0] * len(processes)


def findings(folder):
    results = json.loads((folder / "results.json").read_text())
    return results["poison"], results["conditions"]


@pytest.fixture(scope="module")
def alone(start, tmp_path_factory):
    """The cache and the results of an unbroken run on one device."""
    folder = tmp_path_factory.mktemp("alone")
    finish(start(folder, folder))
    return folder


def test_killed_again_and_again_then_finished_by_two_runs_that_compile_nothing(
    start, alone, compiled, tmp_path
):
    programs, rng = set(compiled.iterdir()), random.Random(0)
    # In the middle of a checkpoint, and among the victims.
    for sign, longest in ("models-*/*.orbax*", 0), ("outcomes-*/*.json", 0.2):
        process = start(tmp_path, tmp_path / "out")
        while process.poll() is None and not any(tmp_path.glob(sign)):
            time.sleep(0.002)
        time.sleep(rng.uniform(0, longest))
        process.kill()
        assert process.wait() == -9
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*-v*/*.json")}
    finish(start(tmp_path, tmp_path / "out"), start(tmp_path, tmp_path / "beside"))
    assert findings(tmp_path / "out") == findings(tmp_path / "beside") == findings(alone)
    assert kept and kept == {path: path.stat().st_mtime_ns for path in kept}
    assert programs and set(compiled.iterdir()) == programs


def test_two_devices(start, alone, tmp_path):
    finish(start(tmp_path, tmp_path, devices=2))
    assert findings(tmp_path) == findings(alone)


def test_two_hosts_of_which_one_has_done_it_all_before(start, alone, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        hosts = ["launch.hosts", f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--hosts=2"]
    finish(
        *(
            start(cache, tmp_path, module=[*hosts, f"--index={i}"])
            for i, cache in enumerate([alone, tmp_path])
        )
    )
    assert findings(tmp_path) == findings(alone)
    assert len(list(tmp_path.glob("outcomes-*/*.json"))) == 4
