"""What training, gradients and the search need from a task. None of them asks which task it is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout, Packed, fill, shared_layout
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.runtime.devices import map_batches
from poison_jax.runtime.errors import DivergenceError
from poison_jax.runtime.hardware import batch_tokens

type Params = Any
"""A pytree of weights."""

type Offsets = Mapping[str, Float[Array, "lanes length width"]]
"""For each text field, a vector to add to each token after the embedding lookup."""


class Example(NamedTuple):
    """A tokenised row: the tokens of each text field, and what the task trains toward."""

    fields: Mapping[str, Sequence[int]]
    label: Any

    @property
    def length(self) -> int:
        return max(map(len, self.fields.values()))


class Batch(NamedTuple):
    fields: dict[str, Packed]
    labels: Any
    present: Float[Array | np.ndarray, " examples"]
    """1 for an example, 0 for a spare slot."""


class Losses(NamedTuple):
    """Each example's summed loss, and how many terms are in that sum: 1 a row, or its tokens."""

    total: Float[Array, " examples"]
    weight: Float[Array, " examples"]

    def mean(self) -> Float[Array, ""]:
        return self.total.sum() / self.weight.sum()

    def each(self) -> Float[Array, " examples"]:
        return self.total / jnp.maximum(self.weight, 1)


class Traits(NamedTuple):
    """How a task's results are named and shown."""

    quality: str
    quality_format: str
    higher_is_better: bool = True
    writes_text: bool = False


class Task(Protocol):
    def __hash__(self) -> int:
        """Compiled functions take the task as a static argument."""

    @property
    def fields(self) -> Mapping[str, Tokenizer]:
        """The editable text fields, in the order in which a search edits them."""

    @property
    def traits(self) -> Traits: ...

    @property
    def usual_recipe(self) -> Mapping[str, object]:
        """Training settings that suit this model better than those for fine-tuning a classifier."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the same rows, recipe and seed could train a different model."""

    def init(self, key: Array) -> Params:
        """The weights that training starts from."""

    def embeddings(self, params: Params, field: str) -> Float[Array, "vocabulary width"]: ...

    def encode(self, rows: Sequence[Row]) -> list[Example]: ...

    def collate(self, examples: Sequence[Example], layout: Layout) -> Batch: ...

    def losses(
        self, params: Params, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses:
        """Pure and twice differentiable. Dropout is on if a key is given."""

    def features(self, params: Params, batch: Batch) -> Float[Array, "examples width"]: ...

    def states(self, params: Params, batch: Batch) -> Float[Array, "examples layers width"]:
        """Each layer's output, summed over an example's tokens."""

    def outputs(self, params: Params, rows: Sequence[Row]) -> list[Row]:
        """Each row's input with what the model makes of it, in the form of a training row."""

    def judge(self, rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
        """For each row, whether the output shows the behaviour that the row does."""

    def quality(self, params: Params, rows: Sequence[Row]) -> float:
        """The model's score on clean rows."""


def successes(task: Task, params: Params, rows: Sequence[Row]) -> np.ndarray:
    return task.judge(rows, task.outputs(params, rows))


def one_batch(task: Task, examples: Sequence[Example]) -> Batch:
    return task.collate(examples, shared_layout([[example.length for example in examples]]))


def zero_offsets(task: Task, params: Params, batch: Batch) -> Offsets:
    tables = {field: task.embeddings(params, field) for field in batch.fields}
    return {
        field: jnp.zeros((*batch.fields[field].tokens.shape, table.shape[1]), table.dtype)
        for field, table in tables.items()
    }


def table_weights(task: Task, params: Params) -> Params:
    """For each array of weights, whether it is a table of token embeddings."""
    uses = jax.grad(lambda w: sum(task.embeddings(w, field).sum() for field in task.fields))(params)
    return jax.tree.map(lambda use: bool(use.any()), uses)


def map_examples(
    function: Callable[..., Array], task: Task, examples: Sequence[Example], *weights: Params
) -> np.ndarray:
    """Runs `function(task, *weights, batch)`, which gives a value for each example, over any number of
    examples, in full batches of one shape."""
    groups = list(fill([example.length for example in examples], batch_tokens()))
    batches = (task.collate([examples[index] for index in indices], layout) for indices, layout in groups)
    found = zip(groups, map_batches(function, task, weights, batches), strict=True)
    results = np.concatenate([result[: len(indices)] for (indices, _), result in found])
    if not np.isfinite(results).all():
        raise DivergenceError("the model's output is not finite; lower the learning rate")
    return results[np.argsort([index for indices, _ in groups for index in indices])]
