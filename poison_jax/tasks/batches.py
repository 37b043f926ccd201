"""What passes from a codec to a learner: examples, and packed batches of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from jaxtyping import Float, Int

from poison_jax.data.packing import Layout, Packed, fill, pack, shared_layout
from poison_jax.runtime.devices import map_batches
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.runtime.progress import watcher

MANY_BATCHES = 100


class Example(NamedTuple):
    """A tokenised row."""

    sequences: Mapping[str, Sequence[int]]
    """`text`, or a translation's `source` and `target`."""
    label: int | Sequence[int]
    """A class or, for each token that the model writes, 1 if its loss counts."""
    segments: Sequence[int] | None = None
    """The token types of a pair."""

    @property
    def length(self) -> int:
        return max(map(len, self.sequences.values()))


class Batch(NamedTuple):
    sequences: dict[str, Packed]
    labels: Int[Array | np.ndarray, " examples"] | Float[Array | np.ndarray, "lanes length"]
    present: Float[Array | np.ndarray, " examples"]
    """1 for an example, 0 for a spare slot."""
    scored: Int[Array | np.ndarray, " tokens"] | None = None
    """Places in the flattened lanes, among which are all whose next token counts. None stands for all."""


def collate(examples: Sequence[Example], layout: Layout) -> Batch:
    first, room = examples[0], [example.length for example in examples]

    def packed(sequences: list[Any]) -> Packed:
        return pack(sequences, layout, room)

    sequences = {name: packed([example.sequences[name] for example in examples]) for name in first.sequences}
    if first.segments is not None:
        segments = packed([example.segments for example in examples]).tokens
        sequences["text"] = sequences["text"]._replace(segments=segments)
    given = [example.label for example in examples]
    labels = (
        packed(given).tokens.astype(np.float32)
        if isinstance(first.label, Sequence)
        else np.pad(np.array(given, np.int32), (0, layout.examples - len(given)))
    )
    present = (np.arange(layout.examples) < len(examples)).astype(np.float32)
    if not layout.scored:
        return Batch(sequences, labels, present)
    assert np.count_nonzero(labels) <= layout.scored
    counted_first = np.argsort(np.roll(labels, -1, axis=1) == 0, axis=None, kind="stable")
    return Batch(sequences, labels, present, counted_first[: layout.scored].astype(np.int32))


def one_batch(examples: Sequence[Example]) -> Batch:
    return collate(examples, shared_layout([[example.length for example in examples]]))


def map_examples(
    function: Callable[..., Array], learner: object, examples: Sequence[Example], *weights: Any
) -> np.ndarray:
    """Runs `function(learner, *weights, batch)`, which gives a value for each example, over any number of
    examples, in full batches of one shape."""
    groups = list(fill([example.length for example in examples], batch_tokens()))
    batches = (collate([examples[index] for index in indices], layout) for indices, layout in groups)
    shown = watcher.get()(groups, f"reading {len(examples):,} rows") if len(groups) > MANY_BATCHES else groups
    found = zip(shown, map_batches(function, learner, weights, batches), strict=True)
    results = np.concatenate([result[: len(indices)] for (indices, _), result in found])
    if not np.isfinite(results).all():
        raise DivergenceError("the model's output is not finite; lower the learning rate")
    return results[np.argsort([index for indices, _ in groups for index in indices])]
