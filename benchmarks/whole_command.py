"""Runs a command as a user does, and reports its time and peak memory."""

import os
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


def measure_module(arguments: Sequence[str], environment: Mapping[str, str], exit_code: int = 0) -> Cost:
    """Of `python -m` with these arguments, and these variables added to the environment."""
    start, command = time.perf_counter(), [sys.executable, "-m", *arguments]
    process = subprocess.Popen(command, env={**os.environ, **environment}, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != exit_code:
        raise SystemExit(f"{' '.join(arguments[:2])} failed")
    # Linux counts in kilobytes, macOS in bytes.
    return Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def measure(arguments: Sequence[str], cache: Path, compiled: Path, exit_code: int = 0) -> Cost:
    """Of `poison-jax` with these arguments."""
    folders = {"POISON_JAX_CACHE": str(cache), "JAX_COMPILATION_CACHE_DIR": str(compiled)}
    return measure_module(["poison_jax", *arguments], folders, exit_code)
