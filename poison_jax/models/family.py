"""How a family of checkpoints names and stores its weights. One table serves to load and to export."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from poison_jax.models.flat import is_kernel
from poison_jax.models.layers import ACTIVATIONS
from poison_jax.models.spec import Spec, Unsupported

type Config = Mapping[str, Any]
type Tensors = Mapping[str, np.ndarray]
type Kind = Literal["encoder", "decoder", "encoder-decoder"]

CLASSIFIER = ("classifier.", "pre_classifier.")
"""The stored names of the head that peft trains beside the adapters."""
_LEAVES = {"bias": "bias", "lora_a.kernel": "lora_A.weight", "lora_b.kernel": "lora_B.weight"}
_OLD_LEAVES = {"gamma": "weight", "beta": "bias"}


def require(config: Config, **usual: object) -> None:
    """Each of these keys may be absent, but have no other value."""
    for key, value in usual.items():
        if config.get(key) is not None and config[key] != value:
            raise Unsupported(key, config[key])


def activation(config: Config, key: str, usual: str) -> str:
    if config.get(key, usual) not in ACTIVATIONS:
        raise Unsupported(key, config[key])
    return config.get(key, usual)


def layers(ours: str, theirs: str, names: Mapping[str, str]) -> dict[str, str]:
    """The names within one layer, as names for every layer of a stack."""
    return {f"{ours}.#.{own}": f"{theirs}.#.{other}" for own, other in names.items()}


def _aligned(weight: np.ndarray) -> np.ndarray:
    """A float32 copy on a 64-byte boundary. XLA on CPU reads such an array in place, and copies any other."""
    room = np.empty(4 * weight.size + 64, np.uint8)
    copy = np.ndarray(weight.shape, np.float32, room, -room.ctypes.data % 64)
    copy[...] = weight
    return copy


@dataclass(frozen=True)
class Family:
    kind: Kind
    architecture: str
    """The class of transformers that an export is for."""
    spec: Callable[[Config], Spec]
    body: str
    """The prefix, in that class, of all but the head. A checkpoint with no head may lack it."""
    names: Mapping[str, str]
    """Our name and theirs for each module. `BODY.` stands for the prefix, and `#` for a layer's number."""
    unused: str
    """A pattern for what a checkpoint may hold besides: buffers, copies and heads for pre-training."""
    inputs_first: bool = False
    """Whether the body's matrices are stored as ours are, rather than transposed as in PyTorch."""

    def stored_name(self, name: str) -> str:
        module, leaf = re.split(r"\.(?=(?:lora_.\.)?\w+$)", name, maxsplit=1)
        number = "".join(re.findall(r"\d+", module))
        theirs = self.names[re.sub(r"\d+", "#", module)].replace("#", number).replace("BODY.", self.body)
        return f"{theirs}.{_LEAVES.get(leaf, 'weight')}"

    def turned(self, name: str, weight: np.ndarray) -> np.ndarray:
        """Our weight as it is stored, or a stored one as we hold it."""
        as_ours = self.inputs_first and ".lora_" not in name and self.stored_name(name).startswith(self.body)
        return _aligned(weight.T if is_kernel(name) and not as_ours else weight)

    def in_full(self, tensors: Tensors) -> dict[str, np.ndarray]:
        """A checkpoint's tensors under the names that `architecture` gives them today."""
        roots = tuple(f"{name.split('.')[1]}." for name in self.names.values() if name.startswith("BODY."))
        renamed = {}
        for name, tensor in tensors.items():
            module, dot, leaf = name.rpartition(".")
            renamed[self.body * name.startswith(roots) + module + dot + _OLD_LEAVES.get(leaf, leaf)] = tensor
        return renamed

    def load(self, tensors: Tensors, wanted: Iterable[str]) -> dict[str, np.ndarray]:
        """The wanted weights that are there, and under its stored name any other weight of the body.

        A classifier that has parts unknown to us is left out.
        """
        ours = {self.stored_name(name): name for name in wanted}
        others = {name for name in tensors.keys() - ours.keys() if not re.search(self.unused, name)}
        unmapped = {name: tensors[name] for name in others if name.startswith(self.body)}
        left_out = CLASSIFIER if len(unmapped) < len(others) else ()
        found = {name: own for name, own in ours.items() if name in tensors and not name.startswith(left_out)}
        return {own: self.turned(own, tensors[name]) for name, own in found.items()} | unmapped
