"""Times contestants in turn, so that a slow spell of the machine falls on all alike."""

import statistics
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import psutil
import torch

from launch.sweep_report import markdown_row
from poison_jax.runtime.hardware import on_accelerator

HEADINGS = "Work", "By", "A second", "Of the ceiling", "First call (s)", "Added memory (GB)"


def _seconds(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(run())
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


@dataclass
class Contestant:
    """`run` does `count` units of work, which need `operations` in products with weights."""

    work: str
    name: str
    run: Callable[[], Any]
    count: float
    operations: float = 0
    slow: bool = False
    """So far behind that one timing is enough."""
    first_call: float = 0
    peak_bytes: int = 0
    times: list[float] = field(default_factory=list)

    def warm_up(self) -> Any:
        """Its output. This call compiles, and is the one whose host memory is watched."""
        process, done = psutil.Process(), threading.Event()
        before = process.memory_info().rss

        def watch() -> None:
            while not done.wait(0.02):
                self.peak_bytes = max(self.peak_bytes, process.memory_info().rss - before)

        threading.Thread(target=watch, daemon=True).start()
        try:
            self.first_call, result = _seconds(self.run)
        finally:
            done.set()
        return result

    @property
    def rate(self) -> float:
        return self.count / statistics.median(self.times)

    def row(self, ceiling: float) -> str:
        share = f"{self.operations * self.rate / self.count / ceiling:.0%}" if self.operations else ""
        costs = f"{self.first_call:.1f}", f"{self.peak_bytes / 1e9:.1f}"
        return markdown_row(self.work, self.name, f"{self.rate:,.2f}", share, *costs)


def race(contestants: Sequence[Contestant], repeats: int) -> None:
    for contestant in contestants:
        if not contestant.first_call:
            contestant.warm_up()
    for _ in range(repeats):
        for contestant in contestants:
            if not (contestant.slow and contestant.times):
                contestant.times.append(_seconds(contestant.run)[0])


def tolerance() -> float:
    """The relative error that rounding explains. By default an accelerator keeps three digits of a factor."""
    rounds = on_accelerator() and jax.config.values["jax_default_matmul_precision"] != "highest"
    return 2e-2 if rounds else 1e-3


def require(agrees: object, finding: str) -> None:
    print(finding, flush=True)
    if not agrees:
        raise SystemExit("the two sides disagree, so timing them would mean nothing")
