from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

from poison_jax.cache.process import start_run
from poison_jax.runtime import cgroups, hardware

V2 = "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"
V1 = "36 32 0:33 {} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"
UNLIMITED = "9223372036854771712"
MACHINES = {
    "no cgroups": ("", "", {}, (1000, 800)),
    "v2 container": ("0::/", V2, {"memory.max": "500\n", "memory.current": "100\n"}, (500, 400)),
    "v2 with no limit": ("0::/a", V2, {"a/memory.max": "max\n", "a/memory.current": "100"}, (1000, 800)),
    "v2 step in a job that its siblings have filled": (
        "0::/job/step/task",
        V2,
        {
            "job/memory.max": "600",
            "job/memory.current": "590",
            "job/memory.stat": "anon 500\nactive_file 30\ninactive_file 60\n",
            "job/step/memory.max": "300",
            "job/step/memory.current": "10",
            "job/step/task/memory.max": "max",
            "other/memory.max": "1",
        },
        (300, 100),
    ),
    "v1 job beside an empty v2 tree": (
        "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/",
        V1.format("/") + "\n" + V2.replace("fs/cgroup", "fs/cgroup/unified"),
        {
            "memory/memory.limit_in_bytes": UNLIMITED,
            "memory/job/memory.limit_in_bytes": "400",
            "memory/job/memory.usage_in_bytes": "300",
            "memory/job/memory.stat": "inactive_file 0\ntotal_inactive_file 50\n",
            "memory/job/step/memory.limit_in_bytes": UNLIMITED,
            "memory/other/memory.limit_in_bytes": "1",
        },
        (400, 150),
    ),
    "v1 group inside a container": (
        "4:memory:/docker/abc/inner",
        V1.format("/docker/abc"),
        {"memory/memory.limit_in_bytes": "700", "memory/inner/memory.limit_in_bytes": "200"},
        (200, 200),
    ),
}


@pytest.mark.parametrize(("groups", "mounts", "files", "expected"), MACHINES.values(), ids=MACHINES)
def test_total_and_free_memory_follow_the_tightest_limit(
    groups, mounts, files, expected, tmp_path, monkeypatch
):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "memory_limits", partial(cgroups.memory_limits, tmp_path))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1000, available=800))
    monkeypatch.setattr("poison_jax.runtime.devices.own", lambda: [SimpleNamespace(memory_stats=dict)])
    assert (hardware.total_memory(), hardware.free_memory()) == expected


@pytest.mark.parametrize(
    ("backend", "chosen", "full"), [("tpu", None, True), ("tpu", "bfloat16", False), ("gpu", None, False)]
)
def test_a_run_on_a_tpu_asks_for_float32_products(backend, chosen, full, monkeypatch):
    before = jax.config.jax_default_matmul_precision
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    try:
        jax.config.update("jax_default_matmul_precision", chosen)
        start_run()
        program = jax.jit(lambda x: x @ x).lower(jax.ShapeDtypeStruct((2, 2), jnp.float32)).as_text()
    finally:
        jax.config.update("jax_default_matmul_precision", before)
    assert ("HIGHEST" in program) == full
