"""The half of a task that knows arrays and no text: all that training and gradients need."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.packing import Layout, few_layouts, roomy_layouts
from poison_jax.models.model import Model
from poison_jax.runtime.hardware import on_accelerator
from poison_jax.tasks.batches import Batch, Example
from poison_jax.tasks.weights import TABLE, Params, Weights

COMPILING = 1.5e9
"""Over the square of a model's width, the tokens that a CPU trains on in the time that it compiles a step."""

type Offsets = Mapping[str, Float[Array, "lanes length width"]]
"""For each sequence, a vector to add to each token after the embedding lookup."""


class Losses(NamedTuple):
    """Each example's summed loss, and how many terms are in that sum: 1 a row, or its tokens."""

    total: Float[Array, " examples"]
    weight: Float[Array, " examples"]

    def mean(self) -> Float[Array, ""]:
        return self.total.sum() / jnp.maximum(self.weight.sum(), 1)

    def each(self) -> Float[Array, " examples"]:
        return self.total / jnp.maximum(self.weight, 1)


def log_odds(logits: Float[Array, "*batch classes"], wanted: Array | np.ndarray) -> Float[Array, "*batch"]:
    own = jnp.arange(logits.shape[-1]) == wanted[..., None]
    return logits.sum(-1, where=own) - jax.nn.logsumexp(jnp.where(own, -jnp.inf, logits), axis=-1)


class HasLosses(Protocol):
    def losses(self, weights: Weights, batch: Any, key: Array | None = None, offsets: Any = None) -> Losses:
        """Pure and twice differentiable. Dropout is on if a key is given."""


class Learner(ABC):
    """Compiled functions take it as a static argument, so equal learners share their programs."""

    def __init__(self, model: Model, *settings: object) -> None:
        self.model, self.spec, self._settings = model, model.spec, settings
        self._frozen: dict[object, Params] = {}

    @cached_property
    def fingerprint(self) -> str:
        sums = {name: zlib.crc32(np.ascontiguousarray(w)) for name, w in self.model.pretrained.items()}
        return fingerprint(type(self).__name__, asdict(self.spec), sums, self._settings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Learner) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def _first(self, key: Array, trained: bool) -> Params:
        first = {**self.model.pretrained, **self.model.new_weights(key)}
        own = {name: weight for name, weight in first.items() if self.model.is_trained(name) == trained}
        # Training consumes the arrays that it is given, and on a CPU they may share memory with NumPy's.
        return jax.device_put(jax.tree.map(np.array, own) if trained else own)

    @property
    def frozen(self) -> Params:
        """One copy for each device."""
        if all(map(self.model.is_trained, self.model.shapes)):
            return {}
        if (device := jax.config.values["jax_default_device"]) not in self._frozen:
            self._frozen[device] = self._first(jax.random.key(0), trained=False)
        return self._frozen[device]

    def init(self, key: Array) -> Weights:
        """The pretrained weights, and new ones where there are none."""
        return Weights(self._first(key, trained=True), self.frozen)

    def _bound(self, weights: Weights) -> Any:
        return self.model.bind(weights.whole)

    def layouts(self, batches: Sequence[Sequence[Example]]) -> list[Layout]:
        """For each batch of a training run."""
        lengths = [[example.length for example in batch] for batch in batches]
        return (
            roomy_layouts(lengths)
            if on_accelerator()
            else few_layouts(lengths, COMPILING / self.spec.width**2)
        )

    def zero_offsets(self, weights: Weights, batch: Batch) -> Offsets:
        table = weights.whole[TABLE]
        return {
            name: jnp.zeros((*text.tokens.shape, table.shape[1]), table.dtype)
            for name, text in batch.sequences.items()
        }

    @abstractmethod
    def losses(
        self, weights: Weights, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses: ...

    @abstractmethod
    def margins(self, weights: Weights, batch: Batch) -> Float[Array, " examples"]:
        """The log-odds of each example's label or, summed, of each token that counts."""

    @abstractmethod
    def features(self, weights: Weights, batch: Batch) -> Float[Array, "examples width"]: ...

    @abstractmethod
    def states(self, weights: Weights, batch: Batch) -> Float[Array, "examples layers width"]:
        """Each layer's output, summed over an example's tokens."""
