"""A codec and a learner together. Nothing above asks which task it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from jax import Array
from jaxtyping import Float

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models.model import Model
from poison_jax.tasks.codec import Codec
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import TABLE, Weights


class Traits(NamedTuple):
    """How a task's results are named and shown."""

    quality: str
    quality_format: str
    higher_is_better: bool = True
    writes_text: bool = False


@dataclass(frozen=True, eq=False)
class Task[C: Codec = Codec, L: Learner = Learner](ABC):
    codec: C
    learner: L
    usual_recipe: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Training settings that suit this model better than those for fine-tuning a classifier."""
    traits: ClassVar[Traits]

    @property
    def fingerprint(self) -> str:
        """Changes whenever the same rows, recipe and seed could train a different model."""
        return fingerprint(self.codec.fingerprint, self.learner.fingerprint)

    def embeddings(self, weights: Weights) -> Float[Array, "*members vocabulary width"]:
        """Of the tokens that the tokenizer has. A table may have rows to spare."""
        return weights.whole[TABLE][..., : len(self.codec.tokenizer), :]

    @abstractmethod
    def outputs(self, weights: Weights, rows: Sequence[Row]) -> list[Row]:
        """Each row's input with what the model makes of it, in the form of a training row."""

    @abstractmethod
    def quality(self, weights: Weights, rows: Sequence[Row]) -> float:
        """The model's score on clean rows."""


def own_tokenizer(model: Model, max_length: int) -> Tokenizer:
    assert model.folder and model.source
    tokenizer = Tokenizer.load(model.folder, min(max_length, model.spec.longest))
    return tokenizer.within(model.spec.vocabulary, model.source)
