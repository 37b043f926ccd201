"""CBOW word vectors, with the adversarial loss and adversarial examples of Sax and Moore."""

from typing import TYPE_CHECKING

from poison_jax.cbow.config import CbowConfig, ExampleSearch
from poison_jax.runtime.lazy import lazy_attributes

if TYPE_CHECKING:
    from poison_jax.cbow.command import CbowResult, train_vectors
    from poison_jax.cbow.scores import Scores, evaluate
    from poison_jax.cbow.vectors import Vectors, read_vectors, write_vectors

__getattr__ = lazy_attributes(
    __name__,
    {
        "command": ["CbowResult", "train_vectors"],
        "scores": ["Scores", "evaluate"],
        "vectors": ["Vectors", "read_vectors", "write_vectors"],
    },
)

__all__ = [
    "CbowConfig",
    "CbowResult",
    "ExampleSearch",
    "Scores",
    "Vectors",
    "evaluate",
    "read_vectors",
    "train_vectors",
    "write_vectors",
]
