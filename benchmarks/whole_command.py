"""Runs the command line as a user does, and reports its time and peak memory."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path


def measure(arguments: Sequence[str], cache: Path, compiled: Path) -> str:
    environment = os.environ | {"POISON_JAX_CACHE": str(cache), "JAX_COMPILATION_CACHE_DIR": str(compiled)}
    start = time.perf_counter()
    command = [sys.executable, "-m", "poison_jax", *arguments]
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed")
    # Linux counts in kilobytes, macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - start:.0f} s, {peak / 1e9:.1f} GB"
