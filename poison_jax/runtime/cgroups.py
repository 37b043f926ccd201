"""The memory limits that containers, systemd and Slurm set on Linux, which psutil does not see."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_FILES = {
    "cgroup2": ("memory.max", "memory.current", ""),
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""For each version: the limit, the use, and what begins the counts in memory.stat that include subgroups."""


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def _groups(root: Path) -> Iterator[tuple[str, Path]]:
    """The version and folder of this process's group, and of each visible group that it is nested in."""
    own = {}
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _text(root / "proc/self/mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        if (version := system.partition(" ")[0]) in own:
            # A container may have only its own part of the tree mounted.
            top, folder = mount.split()[3:5]
            inside = own[version].relative_to(top) if own[version].is_relative_to(top) else PurePosixPath()
            yield from ((version, root / folder.lstrip("/") / group) for group in (inside, *inside.parents))


def memory_limits(root: Path = Path("/")) -> Iterator[tuple[int, int]]:
    """Each limit on this process in bytes, and how much of it is free."""
    for version, group in _groups(root):
        limit_file, use_file, prefix = _FILES[version]
        if (limit := _text(group / limit_file)).isdecimal():
            counts = dict(line.split() for line in _text(group / "memory.stat").splitlines())
            # The kernel drops cached files before it enforces a limit.
            cached = sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
            used = max(int(_text(group / use_file) or 0) - cached, 0)
            yield int(limit), max(int(limit) - used, 0)
