"""Progress bars and notes, on standard error."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import rich.progress
from rich.console import Console

from poison_jax.runtime.progress import WORK_BEGINS, Progress

log = logging.getLogger("poison_jax")


class _Notes(logging.Handler):
    """Holds notes back until the work begins, so that bad input ends with its one line alone."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console, self.working = console, False
        self.held: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.held.append(record.getMessage())
        if self.working or WORK_BEGINS.keys() <= vars(record).keys():
            self.show()

    def show(self) -> None:
        self.working = True
        while self.held:
            self.console.print(self.held.pop(0), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_notes(always: bool = True) -> Iterator[_Notes]:
    """Shows the package's notes. It may be nested. Unless `always`, a program's own logging set-up stands."""
    with ExitStack() as stack:
        notes = next((handler for handler in log.handlers if isinstance(handler, _Notes)), None)
        if notes is None and not always and (log.level or log.isEnabledFor(logging.INFO)):
            notes = _Notes(Console(stderr=True))
        elif notes is None:
            notes = _Notes(Console(stderr=True))
            stack.callback(setattr, log, "propagate", log.propagate)
            stack.callback(log.setLevel, log.level)
            stack.callback(log.removeHandler, notes)
            log.addHandler(notes)
            log.setLevel(logging.INFO)
            log.propagate = False
        yield notes
        notes.show()


def _bars(console: Console) -> rich.progress.Progress:
    return rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=24 * 3600,
        redirect_stdout=False,
        disable=not (console.is_terminal or (console.is_jupyter and find_spec("ipywidgets"))),
    )


@contextmanager
def watching() -> Iterator[Progress]:
    """Shows the package's notes, a bar with the time left for each loop, and a line when it ends."""

    def progress[T](items: Sequence[T], description: str, /) -> Iterator[T]:
        notes.show()
        bar, start = bars.add_task(description, total=len(items)), time.monotonic()
        try:
            for item in items:
                yield item
                bars.advance(bar)
        finally:
            bars.remove_task(bar)
        log.info("  %s: %.0f s", description, time.monotonic() - start)

    with showing_notes(always=False) as notes, _bars(notes.console) as bars:
        yield progress
