"""Progress bars and notes, on standard error."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from poison_jax.runtime.progress import Progress

log = logging.getLogger("poison_jax")


class _Notes(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console

    def emit(self, record: logging.LogRecord) -> None:
        self.console.print(record.getMessage(), markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_notes() -> Iterator[Console]:
    """Shows the package's notes on the console that it gives. It may be nested."""
    if shown := [handler for handler in log.handlers if isinstance(handler, _Notes)]:
        yield shown[0].console
        return
    handler, level, propagate = _Notes(Console(stderr=True)), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield handler.console
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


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
        disable=not console.is_terminal,
    )


@contextmanager
def watching() -> Iterator[Progress]:
    """Shows the package's notes, a bar with the time left for each loop, and a line when it ends."""

    def progress[T](items: Sequence[T], description: str, /) -> Iterator[T]:
        bar, start = bars.add_task(description, total=len(items)), time.monotonic()
        try:
            for item in items:
                yield item
                bars.advance(bar)
        finally:
            bars.remove_task(bar)
        log.info("  %s: %.0f s", description, time.monotonic() - start)

    with showing_notes() as console, _bars(console) as bars:
        yield progress
