"""Makes glibc's allocator suit XLA on CPU, which allocates scratch memory anew for every call. Faulting in
fresh pages can take as long as the call's arithmetic."""

import ctypes
import os
import platform
import sys
import threading
import time

import psutil

from poison_jax.cli.interrupt import hold_interrupts

TUNABLES = {"hugetlb": 1, "mmap_max": 0, "arena_max": 1, "trim_threshold": 2**31}
"""Huge pages, and one heap that keeps freed memory for the next call."""
SECONDS_TO_REFILL = 5
GROWTH = 1.05


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"


def _trim_when_grown(process: psutil.Process) -> None:
    """What a trim frees is faulted in again if it is still in use, so steady work is left alone."""
    while True:
        time.sleep(SECONDS_TO_REFILL)
        in_use = process.memory_info().rss
        while process.memory_info().rss <= GROWTH * in_use:
            time.sleep(1)
        ctypes.CDLL(None).malloc_trim(0)


def keep_trimming() -> None:
    """Freed weights leave gaps in the heap that later arrays do not fit, and those would add up.
    A child process inherits the settings, and must call this itself."""
    if _has_glibc():
        threading.Thread(target=_trim_when_grown, args=[psutil.Process()], daemon=True).start()


def tune_allocator() -> None:
    """May restart the process, since glibc reads its settings only then. The user's own settings stand."""
    if _has_glibc() and "GLIBC_TUNABLES" not in os.environ:
        setting = ":".join(f"glibc.malloc.{name}={value}" for name, value in TUNABLES.items())
        hold_interrupts(True)
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"GLIBC_TUNABLES": setting}
        )
    hold_interrupts(False)
    keep_trimming()
