import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from poison_jax.data.packing import cheapest_layouts, few_layouts, fill, pack, shared_layout

lengths = st.lists(st.integers(1, 200), min_size=1, max_size=120)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@seeded
@given(lengths)
def test_every_sequence_can_be_read_back(sizes):
    sequences = [list(range(1000 * i, 1000 * i + size)) for i, size in enumerate(sizes)]
    packed = pack(sequences, shared_layout([sizes]))
    for index, sequence in enumerate(sequences):
        assert packed.tokens[packed.owners == index].tolist() == sequence
        assert packed.positions[packed.owners == index].tolist() == list(range(len(sequence)))
        assert packed.tokens[tuple(packed.starts[index])] == sequence[0]


@seeded
@given(lengths, st.sampled_from([64, 256, 1024]))
def test_fill_uses_each_sequence_once_in_a_layout_that_holds_it(sizes, tokens):
    seen = []
    for indices, layout in fill(sizes, tokens):
        packed = pack([[1] * sizes[i] for i in indices], layout)
        assert packed.tokens.sum() == sum(sizes[i] for i in indices)
        seen += indices
    assert sorted(seen) == list(range(len(sizes)))


def test_random_batches_need_two_shapes_and_little_padding():
    groups = np.random.default_rng(0).integers(5, 40, (300, 32)).tolist()
    layouts = few_layouts(groups)
    assert len(set(layouts)) == 2
    assert np.sum(groups) / sum(layout.lanes * layout.length for layout in layouts) > 0.85
    for sizes, layout in zip(groups, layouts, strict=True):
        assert pack([[1] * size for size in sizes], layout).tokens.sum() == sum(sizes)


@seeded
@given(st.lists(lengths, min_size=1, max_size=4), st.sampled_from([0, 24, 300]))
def test_the_cheapest_layouts_hold_each_group_and_its_prefix_once(groups, prefix):
    for sizes, layout in zip(groups, cheapest_layouts(groups, prefix), strict=True):
        packed = pack([[1] * (prefix + size) for size in sizes], layout)
        assert packed.tokens.sum() == prefix + sum(sizes)
        assert packed.positions[packed.owners == 0].tolist() == list(range(prefix, prefix + sizes[0]))


def test_only_a_long_run_pays_for_more_shapes():
    groups = np.random.default_rng(0).integers(10, 70, (300, 16)).tolist()
    assert len(set(cheapest_layouts(groups[:5]))) == 1
    assert np.sum(groups) / sum(layout.lanes * layout.length for layout in cheapest_layouts(groups)) > 0.85
