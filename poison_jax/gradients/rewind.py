"""Visits the states of a loop from last to first, holding only a few of them."""

from collections.abc import Callable, Iterator
from itertools import count
from math import comb


def rewound[S](
    advance: Callable[[S, range], S], state: S, steps: range, spare: int
) -> Iterator[tuple[int, S]]:
    """Each step's number and the state before it, last step first. `advance` leaves its input as it is.

    At most `spare` states are held besides `state` and the one in use. This is binomial checkpointing
    (Griewank 1992): running each step r times more reaches comb(spare + 1 + r, r) steps.
    """
    while steps:
        repeats = next(r for r in count(1) if comb(spare + 1 + r, r) >= len(steps))
        cut = max(1, len(steps) - comb(spare + repeats, repeats))
        if len(steps) == 1 or not spare:
            yield steps[-1], advance(state, steps[:-1]) if len(steps) > 1 else state
            steps = steps[:-1]
        else:
            yield from rewound(advance, advance(state, steps[:cut]), steps[cut:], spare - 1)
            steps = steps[:cut]
