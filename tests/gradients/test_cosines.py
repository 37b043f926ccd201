from poison_jax.gradients import cosines
from poison_jax.tasks.batches import Example


def test_a_length_is_compiled_only_if_its_rows_repay_it(monkeypatch):
    monkeypatch.setattr(cosines, "batch_tokens", lambda: 10)
    lengths = [5] * 10 + [12] * 3 + [20] * 2 + [60]
    lanes = cosines.by_lane([Example({"text": [1] * length}, 0) for length in lengths])
    assert {length: sorted(rows) for length, rows in lanes.items()} == {
        8: list(range(10)),
        24: list(range(10, 15)),
        64: [15],
    }
