"""What the tasks have in common: a Flax model whose params map dotted names to arrays."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from types import MappingProxyType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.packing import Layout, pack
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models.flat import abstract, with_weights
from poison_jax.tasks.protocol import Batch, Example, Params


def with_dropout(spec: Any, rate: float) -> Any:
    """A model's spec with `rate` in place of every rate that it uses."""
    used = [name for name, value in asdict(spec).items() if name.endswith("dropout") and value]
    return replace(spec, **dict.fromkeys(used or ["dropout"], rate))


class FlaxTask[M: nnx.Module](ABC):
    usual_recipe: Mapping[str, object] = MappingProxyType({})

    def __init__(
        self, build: Callable[[nnx.Rngs], M], pretrained: Mapping[str, np.ndarray], tokenizer: Tokenizer
    ) -> None:
        self.pretrained, self.tokenizer = pretrained, tokenizer
        self._graph, self._shapes = abstract(build)

    @property
    @abstractmethod
    def fingerprint(self) -> str: ...

    @abstractmethod
    def _new_weight(self, name: str, key: Array) -> Array: ...

    def _fingerprint(self, spec: Any, own: object) -> str:
        sums = {name: zlib.crc32(weight.tobytes()) for name, weight in self.pretrained.items()}
        reading = self.tokenizer.backend.to_str(), self.tokenizer.max_length, self.tokenizer.truncation_side
        return fingerprint(asdict(spec), sums, reading, own)

    # Equal tasks share compiled code, so a sweep that loads one model many times compiles it once.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, FlaxTask) and (type(self), self.fingerprint) == (
            type(other),
            other.fingerprint,
        )

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def init(self, key: Array) -> Params:
        """The pretrained weights, and new ones where there are none."""
        params = {name: jnp.array(weight) for name, weight in self.pretrained.items()}
        for index, name in enumerate(sorted(self._shapes.keys() - params.keys())):
            params[name] = self._new_weight(name, jax.random.fold_in(key, index))
        return params

    def model(self, params: Params) -> M:
        return with_weights(self._graph, params)

    def embeddings(self, params: Params, field: str) -> Float[Array, "vocabulary width"]:
        return params["tokens.embedding"][: len(self.tokenizer)]

    def _batch(self, examples: Sequence[Example], layout: Layout, labels: Any) -> Batch:
        room = [example.length for example in examples]
        fields = {f: pack([e.fields[f] for e in examples], layout, room) for f in examples[0].fields}
        return Batch(fields, labels, (np.arange(layout.examples) < len(examples)).astype(np.float32))
