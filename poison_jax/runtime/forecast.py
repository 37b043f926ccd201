"""How long a run has to go, from the pace of its own steps on this machine as it now is."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from poison_jax.runtime.progress import Progress, Steps

log = logging.getLogger(__name__)

FEWEST, LATEST = 3, 24
"""The pace is that of the latest stretches of steps."""
TOLERANCE, LEAST_SECONDS = 0.25, 60
"""A forecast is given again once it is off by this share of the time left, and by this many seconds."""


class Forecast:
    """A `Progress` that times each loop of `Steps`, and says how long the expected ones will take."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.left, self.loops = progress, 0.0, 0
        self.latest: deque[tuple[float, float]] = deque(maxlen=LATEST)
        self.promised: float | None = None

    def expect(self, steps: float) -> None:
        """All the work that is left, in steps. Call it between stages, as stored ones take no steps."""
        self.left = steps

    def __call__[T](self, items: Sequence[T], description: str, /) -> Iterable[T]:
        shown = self.progress(items, description)
        return self._timed(shown, items) if isinstance(items, Steps) else shown

    def _timed(self, items: Iterable[Any], loop: Steps) -> Iterator[Any]:
        self.loops += 1
        compiled = set()
        try:
            for item in items:
                start = time.monotonic()
                yield item
                self.left -= (steps := loop.cost * len(item))
                if (shape := loop.shapes(item.start)) in compiled:
                    # Each device runs a loop of its own.
                    self._stepped((time.monotonic() - start) / self.loops, steps)
                compiled.add(shape)
        finally:
            self.loops -= 1

    def _stepped(self, seconds: float, steps: float) -> None:
        self.latest.append((seconds, steps))
        if len(latest := list(self.latest)) < FEWEST or self.left <= 0:
            return
        seconds, steps = map(sum, zip(*latest, strict=True))
        wait = self.left * seconds / steps
        end = time.monotonic() + wait
        if self.promised is None or abs(end - self.promised) > max(LEAST_SECONDS, TOLERANCE * wait):
            self.promised = end
            minutes = max(1, round(wait / 60))
            log.info(f"Time left at this pace: about {minutes:,} min, less where work is already stored.")
