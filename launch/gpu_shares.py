"""Deals a machine's GPUs out among its processes, before any of them starts JAX.

Left alone, every process takes 75% of the first GPU's memory, and JAX gives a Slurm task one GPU at most.
"""

import os
import re
import shutil
import subprocess

import jax

from poison_jax import PoisonJaxError

FRACTION, OLD_FRACTION = "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"
USUAL_FRACTION = 0.75


def visible_gpus() -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them. JAX is not asked, since it would take their memory."""
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    if named is None and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True, check=False)
        return [] if answer.returncode else answer.stdout.split()
    return [name for name in (named or "").replace(",", " ").split() if name not in ("-1", "NoDevFiles")]


def gpu_shares(processes: int) -> list[dict[str, str]]:
    """Environment variables for each process: GPUs of its own, or an equal part of one's memory."""
    gpus = visible_gpus()
    if not gpus:
        return [{} for _ in range(processes)]
    if processes <= len(gpus):
        return [{"CUDA_VISIBLE_DEVICES": ",".join(gpus[n::processes])} for n in range(processes)]
    # JAX refuses to start if both names are set.
    name = OLD_FRACTION if os.environ.get(OLD_FRACTION) else FRACTION
    whole, dealt = float(os.environ.get(name) or USUAL_FRACTION), (gpus * processes)[:processes]
    return [{"CUDA_VISIBLE_DEVICES": gpu, name: f"{whole / dealt.count(gpu):g}"} for gpu in dealt]


def slurm_task_gpus() -> list[int] | None:
    """This Slurm task's places among the GPUs that it sees, or None if that is not ours to choose."""
    gpus, layout = list(range(len(visible_gpus()))), os.environ.get("SLURM_STEP_TASKS_PER_NODE")
    if not gpus or not layout or "JAX_LOCAL_DEVICE_IDS" in os.environ:
        return None
    # "2(x3),1" is three nodes with two tasks each, and one with one.
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", layout)
    tasks = [int(count) for count, nodes in runs for _ in range(int(nodes or 1))]
    beside = tasks[int(os.environ["SLURM_NODEID"])]
    already_dealt = "SLURM_GPUS_PER_TASK" in os.environ or len(gpus) < beside
    return gpus if already_dealt else gpus[int(os.environ["SLURM_LOCALID"]) :: beside]


def require_gpus(count: int) -> None:
    """JAX falls back to the CPU when it cannot use a GPU, which would leave them idle for the whole job."""
    found = jax.local_device_count() if count and jax.default_backend() == "gpu" else 0
    if found < count:
        raise PoisonJaxError(
            f"this job holds {count} GPU{'s' * (count > 1)} and JAX can use {found}; check nvidia-smi"
            " and pip install '.[cuda]', or ask for no GPU"
        )
