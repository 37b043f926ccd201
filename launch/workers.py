"""Runs jobs in processes that each have their own cores, and their share of the GPUs.

XLA spreads a small model's step over cores poorly, so separate victims finish sooner than shared ones.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.queues import SimpleQueue

from launch.gpu_shares import gpu_shares
from poison_jax import InputError, PoisonJaxError
from poison_jax.runtime import devices
from poison_jax.runtime.progress import Progress, silent

type Share = tuple[list[int], dict[str, str]]
"""A worker's cores, and its environment variables."""


def _end_with_parent() -> None:
    """A pool's workers would outlive a parent that is killed, and keep their memory for ever."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker(shares: SimpleQueue[Share]) -> None:
    cores, environment = shares.get()
    os.sched_setaffinity(0, cores)
    os.environ.update(environment)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def map_in_workers[T, R](
    function: Callable[[T], R], jobs: Sequence[T], workers: int, progress: Progress = silent, name: str = ""
) -> list[R]:
    """The results in order. One worker is this process, which gives a job to each of its devices."""
    if workers == 1:
        return devices.share_out([partial(function, job) for job in jobs], progress, name)
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if not 1 < workers <= len(cores):
        raise InputError("--workers needs Linux, and must be between 1 and the number of cores")
    context = multiprocessing.get_context("spawn")
    shares: SimpleQueue[Share] = context.SimpleQueue()
    for worker, environment in enumerate(gpu_shares(workers)):
        shares.put((cores[worker::workers], environment))
    with ProcessPoolExecutor(workers, context, _start_worker, (shares,)) as pool:
        try:
            return [result for _, result in zip(progress(jobs, name), pool.map(function, jobs), strict=True)]
        except BrokenProcessPool:
            raise PoisonJaxError(
                "a worker was killed, most likely for want of memory; run again with fewer --workers"
            ) from None
