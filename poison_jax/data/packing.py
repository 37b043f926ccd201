"""Packs sequences side by side into lanes, so that almost no work is spent on padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jax import Array
from jax.ops import segment_sum
from jaxtyping import Float, Int

# Shorter lanes leave gaps that no sequence fits; longer ones pay for attention that is masked out.
SHORTEST_LANE = 64
NO_EXAMPLE = -1


class Packed(NamedTuple):
    """Token sequences that share lanes. A token attends only to tokens with the same owner."""

    tokens: Int[Array | np.ndarray, "lanes length"]
    positions: Int[Array | np.ndarray, "lanes length"]
    owners: Int[Array | np.ndarray, "lanes length"]
    starts: Int[Array | np.ndarray, "examples 2"]
    """The lane and column of each example's first token."""
    segments: Int[Array | np.ndarray, "lanes length"] | None = None
    """Each token's type, in a batch of pairs: which of the two texts it is from."""

    def sum_by_example(self, values: Float[Array, "lanes length ..."]) -> Float[Array, "examples ..."]:
        return segment_sum(values.reshape(-1, *values.shape[2:]), self.owners.ravel(), len(self.starts))


class Layout(NamedTuple):
    """The shape of a packed batch. Each distinct layout is compiled once."""

    examples: int
    lanes: int
    length: int


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def lane_length(lengths: Sequence[int]) -> int:
    return max(SHORTEST_LANE, _power_of_two(max(lengths)))


def round_up(count: int) -> int:
    """Rounds up by at most an eighth, so that similar batches share a compiled shape."""
    step = 1 << max(0, count.bit_length() - 4)
    return -(-count // step) * step


def place(lengths: Sequence[int], length: int) -> list[tuple[int, int]]:
    """The lane and column of each sequence, by first fit in order of decreasing length."""
    used: list[int] = []
    starts = [(0, 0)] * len(lengths)
    lane = room = 0
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        # A lane that was too full for the last sequence is too full for another as long.
        lane, room = lane * (room == length - lengths[index]), length - lengths[index]
        while lane < len(used) and used[lane] > room:
            lane += 1
        if lane == len(used):
            used.append(0)
        starts[index] = (lane, used[lane])
        used[lane] += lengths[index]
    return starts


def _lanes_needed(lengths: Sequence[int], length: int) -> int:
    return max(lane for lane, _ in place(lengths, length)) + 1


def shared_layout(groups: Sequence[Sequence[int]]) -> Layout:
    """One layout that holds any of these groups of sequence lengths."""
    length = max(lane_length(lengths) for lengths in groups)
    lanes = max(_lanes_needed(lengths, length) for lengths in groups)
    return Layout(max(map(len, groups)), round_up(lanes), length)


def few_layouts(groups: Sequence[Sequence[int]]) -> list[Layout]:
    """A layout for each group, with at most two distinct ones for each lane length."""
    own = [shared_layout([lengths]) for lengths in groups]
    examples = max(layout.examples for layout in own)
    sizes = {}
    for length in {layout.length for layout in own}:
        lanes = [layout.lanes for layout in own if layout.length == length]
        usual = min(set(lanes), key=lambda cut: sum(cut if n <= cut else max(lanes) for n in lanes))
        sizes[length] = (usual, max(lanes))
    return [Layout(examples, min(n for n in sizes[length] if n >= lanes), length) for _, lanes, length in own]


def fill(lengths: Sequence[int], tokens: int) -> Iterator[tuple[list[int], Layout]]:
    """Splits any number of sequences into full batches of about `tokens` tokens, as their indices."""
    by_lane: dict[int, list[int]] = {}
    # Neighbouring sequences often have one length, and a mix of lengths packs tighter.
    for index in np.random.default_rng(0).permutation(len(lengths)).tolist():
        by_lane.setdefault(lane_length([lengths[index]]), []).append(index)
    for length, indices in by_lane.items():
        sizes = [lengths[index] for index in indices]
        lanes = max(1, tokens // length)
        layout = Layout(_power_of_two(lanes * length * len(sizes) // sum(sizes)), lanes, length)
        start = 0
        while start < len(indices):
            totals = np.cumsum(sizes[start : start + layout.examples])
            count = int(np.searchsorted(totals, lanes * length, side="right"))
            while _lanes_needed(sizes[start : start + count], length) > lanes:
                count -= 1 + count // 64
            yield indices[start : start + count], layout
            start += count


def pack(sequences: Sequence[Sequence[int]], layout: Layout, room: Sequence[int] | None = None) -> Packed:
    """Packs the sequences. Spare example slots point at the first token and must be given no weight.

    Two fields that are packed with the same `room` for each example share its lane.
    """
    shape = (layout.lanes, layout.length)
    tokens, positions = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    owners = np.full(shape, NO_EXAMPLE, np.int32)
    starts = np.zeros((layout.examples, 2), np.int32)
    for index, (lane, column) in enumerate(place(room or [len(s) for s in sequences], layout.length)):
        size = len(sequences[index])
        span = np.s_[lane, column : column + size]
        tokens[span], positions[span], owners[span] = sequences[index], np.arange(size), index
        starts[index] = lane, column
    return Packed(tokens, positions, owners, starts)
