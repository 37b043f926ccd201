"""Restarts the process with huge pages for large allocations."""

import os
import platform
import sys

TUNABLE = "glibc.malloc.hugetlb"


def use_huge_pages() -> None:
    """XLA on CPU maps fresh scratch memory for every call, and faulting it in 4 KB at a time takes
    a good part of each training step. glibc reads this setting only when a process starts."""
    tunables = os.environ.get("GLIBC_TUNABLES", "")
    if platform.libc_ver()[0] == "glibc" and TUNABLE not in tunables:
        setting = ":".join(filter(None, [tunables, f"{TUNABLE}=1"]))
        os.execve(
            sys.executable,
            [sys.executable, *sys.orig_argv[1:]],
            os.environ | {"GLIBC_TUNABLES": setting},
        )
