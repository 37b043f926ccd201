"""A model apart from any one set of weights: its structure, what it starts from, and what it trains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from poison_jax.data.rows import Label
from poison_jax.models.encoder import Encoder
from poison_jax.models.families import family_of
from poison_jax.models.family import CLASSIFIER, Config, Family, Tensors
from poison_jax.models.flat import structure, with_weights
from poison_jax.models.generator import Generator
from poison_jax.models.spec import Spec

HEAD_SCALE = 0.02
HEAD_PARTS = ("pooler.", "pooler_norm.", "head.")


@dataclass(frozen=True, eq=False)
class Model:
    spec: Spec
    pretrained: Tensors = field(default_factory=dict, repr=False)
    source: str | None = None
    folder: Path | None = None
    """Where the tokenizer is."""
    config: Config = field(default_factory=dict, repr=False)
    labels: Sequence[Label] = ()
    """Of a classifier's outputs."""

    @cached_property
    def family(self) -> Family:
        return family_of(self.config)

    @cached_property
    def _structure(self) -> tuple[nnx.GraphDef[Any], dict[str, tuple[int, ...]]]:
        return structure(Encoder(self.spec) if self.spec.classes else Generator(self.spec))

    @property
    def shapes(self) -> Mapping[str, tuple[int, ...]]:
        return self._structure[1]

    def bind(self, weights: Mapping[str, Array]) -> Any:
        """The `Encoder` or `Generator` that has these weights."""
        return with_weights(self._structure[0], weights)

    def starting_from(self, weights: Mapping[str, Array | np.ndarray]) -> Model:
        return replace(self, pretrained={name: np.asarray(weight) for name, weight in weights.items()})

    def is_trained(self, name: str) -> bool:
        return not self.spec.lora or ".lora_" in name or self.family.stored_name(name).startswith(CLASSIFIER)

    def new_weights(self, key: Array) -> dict[str, Array]:
        """Every weight that is not pretrained. A frozen one is the same for all keys, so can be shared."""
        fixed, names = jax.random.key(0), sorted(self.shapes.keys() - self.pretrained.keys())
        return {
            name: self._new_weight(name, jax.random.fold_in(key if self.is_trained(name) else fixed, index))
            for index, name in enumerate(names)
        }

    def _new_weight(self, name: str, key: Array) -> Array:
        shape = self.shapes[name]
        if name.endswith(("bias", "scale", "lora_b.kernel")):
            return jnp.full(shape, name.endswith("scale"), jnp.float32)
        if name.endswith("lora_a.kernel"):
            return jax.random.uniform(key, shape, jnp.float32, -1, 1) * shape[0] ** -0.5
        if name.startswith(HEAD_PARTS):
            return HEAD_SCALE * jax.random.normal(key, shape)
        if name.endswith("positions.embedding"):
            angles = jnp.arange(shape[0])[:, None] * 1e-4 ** jnp.linspace(0, 1, shape[1] // 2)
            return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=1)
        if name.endswith("embedding"):
            return jax.random.normal(key, shape) * shape[1] ** -0.5
        return jax.nn.initializers.glorot_uniform()(key, shape, jnp.float32)
