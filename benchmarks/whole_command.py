"""Runs a command as a user does, and reports its time and peak memory."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB"


def _run(command: Sequence[str]) -> tuple[int, float, int]:
    start = time.perf_counter()
    code = subprocess.call(command, stdout=subprocess.DEVNULL)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    # Linux counts in kilobytes, macOS in bytes.
    return code, time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024)


def measure_module(
    arguments: Sequence[str], environment: Mapping[str, str], exit_code: int = 0, python: Path | None = None
) -> Cost:
    """Of `python -m` with these arguments, and these variables added to the environment.

    A process's peak memory starts at its parent's, so a small process starts it.
    """
    command = [sys.executable, __file__, str(python or sys.executable), "-m", *arguments]
    code, *cost = json.loads(subprocess.check_output(command, env={**os.environ, **environment}))
    if code != exit_code:
        raise SystemExit(f"{' '.join(arguments[:2])} failed")
    return Cost(*cost)


def measure(arguments: Sequence[str], cache: Path, compiled: Path, exit_code: int = 0) -> Cost:
    """Of `poison-jax` with these arguments."""
    folders = {"POISON_JAX_CACHE": str(cache), "JAX_COMPILATION_CACHE_DIR": str(compiled)}
    return measure_module(["poison_jax", *arguments], folders, exit_code)


if __name__ == "__main__":
    print(json.dumps(_run(sys.argv[1:])))
