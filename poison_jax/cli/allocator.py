"""Restarts the process with settings under which glibc's allocator suits XLA."""

import os
import platform
import sys

TUNABLES = {"hugetlb": 1, "mmap_max": 0, "arena_max": 1, "trim_threshold": 2**31}
"""Huge pages, and one heap that keeps freed memory for the next call."""


def tune_allocator() -> None:
    """XLA on CPU allocates scratch memory anew for every call, and faulting in fresh pages can take as long
    as the call's arithmetic. glibc reads its settings only when a process starts. The user's own stand."""
    if platform.libc_ver()[0] == "glibc" and "GLIBC_TUNABLES" not in os.environ:
        setting = ":".join(f"glibc.malloc.{name}={value}" for name, value in TUNABLES.items())
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"GLIBC_TUNABLES": setting}
        )
