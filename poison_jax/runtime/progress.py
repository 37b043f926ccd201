"""How long loops report to whoever is watching, without printing anything themselves."""

from collections.abc import Iterable, Sequence
from typing import Protocol

WORK_BEGINS = {"work_begins": True}
"""As a note's `extra`, it says that the input has passed its checks."""


class Progress(Protocol):
    """Yields the items of a loop unchanged, and may draw a bar meanwhile."""

    def __call__[T](self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


def silent[T](items: Sequence[T], description: str, /) -> Iterable[T]:
    return items


def roughly(seconds: float) -> str:
    return f"about {max(1, round(seconds / 60)):,} min"
