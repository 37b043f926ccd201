"""Packs sequences side by side into lanes, so that almost no work is spent on padding."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from jax import Array
from jax.ops import segment_sum
from jaxtyping import Float, Int

# Shorter lanes leave gaps that no sequence fits; longer ones pay for attention that is masked out.
SHORTEST_LANE = 64
NO_EXAMPLE = -1
COMPILING_TOKENS = 2000
"""Compiling a training step takes a CPU about as long as training on this many tokens."""
LEAST_SAVING = 0.01
"""Each compiled step also holds memory, so however long a run is, it gets few."""
ATTENTION_LENGTH = 1400
"""In a lane of about this length, attention costs a small model as much as all its other work."""


class Packed(NamedTuple):
    """Token sequences that share lanes. A token attends only to tokens with the same owner."""

    tokens: Int[Array | np.ndarray, "lanes length"]
    positions: Int[Array | np.ndarray, "lanes length"]
    owners: Int[Array | np.ndarray, "lanes length"]
    starts: Int[Array | np.ndarray, "examples 2"]
    """The lane and column of each example's first token."""
    segments: Int[Array | np.ndarray, "lanes length"] | None = None
    """Each token's type, in a batch of pairs: which of the two texts it is from."""
    prefix: Int[Array | np.ndarray, " shared"] | None = None
    """The tokens that every example begins with. They open the first lane, and have no owner."""

    def sum_by_example(self, values: Float[Array, "lanes length ..."]) -> Float[Array, "examples ..."]:
        return segment_sum(values.reshape(-1, *values.shape[2:]), self.owners.ravel(), len(self.starts))


class Layout(NamedTuple):
    """The shape of a packed batch. Each distinct layout is compiled once."""

    examples: int
    lanes: int
    length: int
    prefix: int = 0
    """How many first tokens the examples share. Only losses can be taken of a batch with any."""
    scored: int = 0
    """Room for the tokens whose loss counts, which alone then get logits. With 0, all get them."""


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def lane_length(lengths: Sequence[int]) -> int:
    return max(SHORTEST_LANE, _power_of_two(max(lengths)))


def round_up(count: int) -> int:
    """Rounds up by at most an eighth, so that similar batches share a compiled shape."""
    step = 1 << max(0, count.bit_length() - 4)
    return -(-count // step) * step


def place(lengths: Sequence[int], length: int, prefix: int = 0) -> list[tuple[int, int]]:
    """The lane and column of each sequence, by first fit in order of decreasing length."""
    used = [prefix]
    starts = [(0, 0)] * len(lengths)
    lane = room = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        # A lane that was too full for the last sequence is too full for another as long.
        lane, room = lane * (room == length - lengths[index]), length - lengths[index]
        while lane < len(used) and used[lane] > room:
            lane += 1
        if lane == len(used):
            used.append(0)
        starts[index] = (lane, used[lane])
        used[lane] += lengths[index]
    return starts


def _lanes_needed(lengths: Sequence[int], length: int, prefix: int = 0) -> int:
    return max(lane for lane, _ in place(lengths, length, prefix)) + 1


def shared_layout(groups: Sequence[Sequence[int]]) -> Layout:
    """One layout that holds any of these groups of sequence lengths."""
    length = max(lane_length(lengths) for lengths in groups)
    lanes = max(_lanes_needed(lengths, length) for lengths in groups)
    return Layout(max(map(len, groups)), round_up(lanes), length)


def few_layouts(groups: Sequence[Sequence[int]], compiling: float = 0) -> list[Layout]:
    """A layout for each group. A lane length has a second, smaller one if that saves `compiling` tokens."""
    own = [shared_layout([lengths]) for lengths in groups]
    examples = max(layout.examples for layout in own)
    sizes: dict[int, tuple[int, ...]] = {}
    for length in {layout.length for layout in own}:
        lanes = [layout.lanes for layout in own if layout.length == length]
        usual = min(set(lanes), key=lambda cut: sum(cut if n <= cut else max(lanes) for n in lanes))
        saved = (max(lanes) - usual) * length * sum(n <= usual for n in lanes)
        sizes[length] = (usual, max(lanes)) if saved >= compiling else (max(lanes),)
    return [Layout(examples, min(n for n in sizes[o.length] if n >= o.lanes), o.length) for o in own]


def roomy_layouts(groups: Sequence[Sequence[int]]) -> list[Layout]:
    """One layout for each lane length, and mostly the same for any shuffle. An accelerator takes longer to
    compile another shape than to pad a whole run."""
    own = [shared_layout([lengths]) for lengths in groups]
    lanes = {
        layout.length: _power_of_two(layout.lanes) for layout in sorted(own, key=lambda each: each.lanes)
    }
    return [Layout(max(map(len, groups)), lanes[layout.length], layout.length) for layout in own]


def cheapest_layouts(groups: Sequence[Sequence[int]], prefix: int = 0) -> list[Layout]:
    """A layout for each group, with lanes of any length. A shape is added while it saves more padding than it
    costs to compile. The lengths leave out the `prefix`."""
    costs, examples = {}, max(map(len, groups))
    shortest = {round_up(max(SHORTEST_LANE, prefix, *lengths)) for lengths in groups}
    for length in sorted(shortest | {2 * length for length in shortest}):
        needed = np.array([_lanes_needed(g, length, prefix) if max(g) <= length else np.inf for g in groups])
        for lanes in sorted({round_up(int(count)) for count in needed if count < np.inf}):
            cost = lanes * length * (1 + length / ATTENTION_LENGTH)
            costs[Layout(examples, lanes, length, prefix)] = np.where(needed <= lanes, cost, np.inf)
    chosen: list[Layout] = []
    paid = np.full(len(groups), np.inf)
    while True:
        totals = {layout: np.minimum(paid, cost).sum() for layout, cost in costs.items()}
        best = min(totals, key=totals.__getitem__)
        if totals[best] + max(COMPILING_TOKENS, LEAST_SAVING * totals[best]) >= paid.sum():
            return [min(chosen, key=lambda layout: costs[layout][index]) for index in range(len(groups))]
        chosen.append(best)
        paid = np.minimum(paid, costs[best])


def fill(lengths: Sequence[int], tokens: int) -> Iterator[tuple[list[int], Layout]]:
    """Splits any number of sequences into full batches of about `tokens` tokens, as their indices."""
    by_lane: dict[int, list[int]] = {}
    lane_of = {length: lane_length([length]) for length in set(lengths)}
    # Neighbouring sequences often have one length, and a mix of lengths packs tighter.
    for index in np.random.default_rng(0).permutation(len(lengths)).tolist():
        by_lane.setdefault(lane_of[lengths[index]], []).append(index)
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
    shared = layout.prefix
    if shared:
        tokens[0, :shared], positions[0, :shared] = sequences[0][:shared], np.arange(shared)
    sizes = [size - shared for size in room or map(len, sequences)]
    starts[: len(sizes)] = place(sizes, layout.length, shared)
    own = [sequence[shared:] for sequence in sequences]
    counts = np.array(list(map(len, own)))
    owner = np.repeat(np.arange(len(own)), counts)
    within = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    at = starts[owner, 0], starts[owner, 1] + within
    tokens[at], positions[at], owners[at] = list(chain.from_iterable(own)), shared + within, owner
    return Packed(tokens, positions, owners, starts, prefix=tokens[0, :shared] if shared else None)
