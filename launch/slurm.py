"""Runs a sweep as a Slurm array, a victim to a GPU: python -m launch.slurm PLAN.yaml --partition NAME

The nodes must share this folder and the cache. It waits for the array, then writes the sweep's table and
figure. Run it again to resume.
"""

import argparse
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import submitit

from launch.gpu_shares import gpu_shares, require_gpus
from launch.script import plain_errors, read_plan
from launch.sweep import Job, Sweep, measure, read_jobs, run_sweep
from launch.workers import map_in_workers
from poison_jax import PoisonJaxError
from poison_jax.training.seeds import victim_seeds


def _measure(path: Path, numbers: Sequence[int]) -> None:
    jobs = read_jobs(path)
    map_in_workers(measure, [jobs[number] for number in numbers], 1)


def _task[T](work: Callable[[], T], gpus: int, environment: Mapping[str, str]) -> T:
    os.environ.update(environment)
    require_gpus(gpus)
    return work()


def stages(jobs: Sequence[Job]) -> list[list[int]]:
    """First seeds, which search for the poison, and then the rest, which would hold a GPU while waiting."""
    searches = [job.seed == victim_seeds(job.config.seed)[0] for job in jobs]
    return [[n for n, found in enumerate(searches) if found is first] for first in (True, False)]


def run_array(path: Path, cluster: str, at_once: int, minutes: int, gpus: int = 1, **resources: Any) -> str:
    """The sweep's table. `resources` are submitit's. Local tasks share out this machine's GPUs, if any."""
    local, logs = cluster == "local", read_plan(Sweep, path).out / "logs"
    try:
        executor = submitit.AutoExecutor(logs, cluster)
    except RuntimeError:
        raise PoisonJaxError("this machine has no Slurm; try a plan with --cluster local") from None
    executor.update_parameters(
        name="poison-jax",
        timeout_min=minutes,
        slurm_array_parallelism=at_once,
        slurm_gpus_per_node=gpus or None,
        **resources,
    )

    def run(works: Sequence[Callable[[], Any]]) -> list[Any]:
        done = []
        # The local executor starts whatever it is given at once, and hides the GPUs from it.
        for wave in batched(works, at_once if local else max(1, len(works)), strict=False):
            shares = gpu_shares(len(wave)) if local and gpus else [{} for _ in wave]
            needed = [int(bool(share)) if local else gpus for share in shares]
            done += executor.map_array(_task, wave, needed, shares)
            failed = [job for job in done if job.exception()]
            if failed:
                raise PoisonJaxError(
                    f"{len(failed)} of {len(done)} tasks failed; see {failed[0].paths.stderr}"
                )
        return [job.result() for job in done]

    for numbers in stages(read_jobs(path)):
        run([partial(_measure, path, own) for own in batched(numbers, max(1, gpus), strict=False)])
    # Open settings follow the hardware, so the results are read back on a node like those that made them.
    return run([partial(run_sweep, path)])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, metavar="PLAN.yaml")
    parser.add_argument("--cluster", choices=["slurm", "local"], default="slurm")
    parser.add_argument("--partition", dest="slurm_partition", metavar="NAME")
    parser.add_argument("--account", dest="slurm_account", metavar="NAME")
    for flag, name, default, meaning in [
        ("--at-once", "at_once", 16, "tasks that may run together"),
        ("--minutes", "minutes", 720, "time limit of a task"),
        ("--gpus", "gpus", 1, "for each task, which trains a victim on each; 0 for the CPU"),
        ("--cpus", "slurm_cpus_per_task", 8, "for each task"),
        ("--gigabytes", "mem_gb", 32, "of memory for each task"),
    ]:
        parser.add_argument(
            flag, dest=name, type=int, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    flags = parser.parse_args()
    if flags.at_once < 1 or flags.gpus < 0:
        parser.error("--at-once must be 1 or more, and --gpus 0 or more")
    with plain_errors():
        print(run_array(**{name: value for name, value in vars(flags).items() if value is not None}))


if __name__ == "__main__":
    main()
