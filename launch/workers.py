"""Runs jobs in processes that each have their own cores.

XLA spreads a small model's step over cores poorly, so separate victims finish sooner than shared ones.
"""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.queues import SimpleQueue
from typing import TypeVar

from poison_jax import InputError

T = TypeVar("T")
R = TypeVar("R")


def _take_cores(shares: "SimpleQueue[list[int]]") -> None:
    os.sched_setaffinity(0, shares.get())


def map_in_workers(function: Callable[[T], R], jobs: Sequence[T], workers: int) -> Iterator[R]:
    """The results in order. One worker is this process."""
    if workers == 1:
        yield from map(function, jobs)
        return
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if not 1 < workers <= len(cores):
        raise InputError("--workers needs Linux, and must be between 1 and the number of cores")
    context = multiprocessing.get_context("spawn")
    shares: SimpleQueue[list[int]] = context.SimpleQueue()
    for worker in range(workers):
        shares.put(cores[worker::workers])
    with ProcessPoolExecutor(workers, context, _take_cores, (shares,)) as pool:
        yield from pool.map(function, jobs)
