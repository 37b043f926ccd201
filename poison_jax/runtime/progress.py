"""How long loops report to whoever is watching, without printing anything themselves."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextvars import ContextVar
from typing import Protocol

WORK_BEGINS = {"work_begins": True}
"""As a note's `extra`, it says that the input has passed its checks."""


class Progress(Protocol):
    """Yields the items of a loop unchanged, and may draw a bar meanwhile."""

    def __call__[T](self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


class Steps(list[range]):
    """A loop over stretches of steps, each of which takes as long as `cost` steps of training.

    `shapes` gives a step's shape. The first stretch of each shape is compiled, and says nothing of the pace.
    """

    def __init__(
        self, items: Iterable[range], cost: float = 1, shapes: Callable[[int], Hashable] = lambda _: 0
    ) -> None:
        super().__init__(items)
        self.cost, self.shapes = cost, shapes


def silent[T](items: Sequence[T], description: str, /) -> Iterable[T]:
    return items


watcher: ContextVar[Progress] = ContextVar("watcher", default=silent)
"""The run's `Progress`, for loops that are too deep to be handed it."""
