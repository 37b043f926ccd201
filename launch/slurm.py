"""Runs a sweep as a Slurm array, a victim to a task: python -m launch.slurm PLAN.yaml --partition NAME

The nodes must share this folder and the cache. It waits for the array, then writes the sweep's table and
figure. Run it again to resume.
"""

import argparse
from pathlib import Path

import submitit

from launch.script import plain_errors, read_plan
from launch.sweep import Sweep, in_running_order, measure, read_jobs, run_sweep
from poison_jax import PoisonJaxError


def _task(path: Path, number: int) -> None:
    measure(in_running_order(read_jobs(path))[number])


def run_array(path: Path, cluster: str, at_once: int, minutes: int, **resources: object) -> str:
    """The sweep's table. `resources` are submitit's."""
    numbers, logs = range(len(read_jobs(path))), read_plan(Sweep, path).out / "logs"
    try:
        executor = submitit.AutoExecutor(logs, cluster)
    except RuntimeError:
        raise PoisonJaxError("this machine has no Slurm; try a plan with --cluster local") from None
    executor.update_parameters(
        name="poison-jax", timeout_min=minutes, slurm_array_parallelism=at_once, **resources
    )
    # The local executor starts whatever it is given at once.
    size = len(numbers) if cluster == "slurm" else at_once
    failed = []
    for start in numbers[::size]:
        wave = numbers[start : start + size]
        failed += [job for job in executor.map_array(_task, [path] * len(wave), wave) if job.exception()]
    if failed:
        raise PoisonJaxError(f"{len(failed)} of {len(numbers)} tasks failed; see {failed[0].paths.stderr}")
    # Open settings follow the hardware, so the results are read back on a node like those that made them.
    last = executor.submit(run_sweep, path)
    if last.exception():
        raise PoisonJaxError(f"the table could not be made; see {last.paths.stderr}")
    return last.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, metavar="PLAN.yaml")
    parser.add_argument("--cluster", choices=["slurm", "local"], default="slurm")
    parser.add_argument("--partition", dest="slurm_partition", metavar="NAME")
    parser.add_argument("--account", dest="slurm_account", metavar="NAME")
    for flag, name, default, meaning in [
        ("--at-once", "at_once", 16, "tasks that may run together"),
        ("--minutes", "minutes", 720, "time limit of a task"),
        ("--gpus", "slurm_gpus_per_node", 1, "for each task"),
        ("--cpus", "slurm_cpus_per_task", 8, "for each task"),
        ("--gigabytes", "mem_gb", 32, "of memory for each task"),
    ]:
        parser.add_argument(
            flag, dest=name, type=int, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    flags = parser.parse_args()
    if flags.at_once < 1:
        parser.error("--at-once must be 1 or more")
    with plain_errors():
        print(run_array(**{name: value for name, value in vars(flags).items() if value is not None}))


if __name__ == "__main__":
    main()
