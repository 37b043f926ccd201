"""What a Hugging Face name or a folder holds: a whole model, or a LoRA adapter that names its base."""

from pathlib import Path

import numpy as np

from poison_jax.models import adapters, checkpoint
from poison_jax.models.families import FAMILIES, family_of
from poison_jax.models.family import Kind, require
from poison_jax.models.model import Model
from poison_jax.models.spec import Unsupported
from poison_jax.runtime.errors import InputError

TOKENIZER_FILES = ("tokenizer*", "vocab.*", "*piece*.model")


class Stored:
    """A checkpoint's files. Its weights are not fetched until they are asked for."""

    def __init__(self, name: str, tokenizer: str | None = None) -> None:
        """`tokenizer` names the model whose tokenizer serves, if this one was saved without."""
        self.name, self.tokenizer, self.folder = name, tokenizer, checkpoint.locate(name)
        self.adapter = adapters.read_settings(self.folder)
        self.base = adapters.base_name(self.adapter) if self.adapter else name
        self.base_folder = checkpoint.locate(self.base) if self.adapter else self.folder
        self.config = checkpoint.read_json(self.base_folder / "config.json")
        if self.adapter:
            self.config = adapters.with_own_head(self.config, self.adapter, self.folder)

    def model(self, kind: Kind, dropout: float | None) -> Model:
        """With no weights yet."""
        known = [name for name, family in FAMILIES.items() if family.kind == kind]
        if (found := self.config.get("model_type")) not in known:
            raise InputError(
                f"unsupported architecture: {self.name} is {found!r};"
                f" this needs one of the {kind}s {', '.join(known)}"
            )
        try:
            require(self.config, quantization_config=None, pruned_heads={}, is_causal=kind == "decoder")
            spec = family_of(self.config).spec(self.config)
        except KeyError as error:
            raise InputError(f"the config.json of {self.name} lacks {error}") from error
        except Unsupported as error:
            key, value = error.args
            raise InputError(
                f"unsupported architecture: the config.json of {self.name} sets {key} to {value!r}"
            ) from error
        spec = spec if dropout is None else spec.with_dropout(dropout)
        return Model(spec, {}, self.name, self._tokenizer_folder(), self.config)

    def _tokenizer_folder(self) -> Path:
        for folder in (self.folder, self.base_folder):
            if any(any(folder.glob(pattern)) for pattern in TOKENIZER_FILES):
                return folder
        if self.tokenizer == self.name:
            raise InputError(
                f"{self.name} has no tokenizer; give the model that it was tuned from as --model"
            )
        return checkpoint.locate(self.tokenizer) if self.tokenizer else self.base_folder

    def tensors(self) -> dict[str, np.ndarray]:
        family = family_of(self.config)
        tensors = family.in_full(checkpoint.read_tensors(self.base, self.base_folder))
        if not self.adapter:
            return tensors
        own = checkpoint.read_tensors(self.name, self.folder, checkpoint.ADAPTER)
        own = family.in_full({name.removeprefix(adapters.PREFIX): tensor for name, tensor in own.items()})
        alpha, root = self.adapter.get("lora_alpha", 8), self.adapter.get("use_rslora", False)
        return adapters.merge(tensors, own, alpha, family, root)

    def ends(self) -> tuple[int, ...]:
        paths = (folder / "generation_config.json" for folder in (self.folder, self.base_folder))
        configs = [self.config, *(checkpoint.read_json(path) for path in paths if path.exists())]
        listed = (np.ravel(config.get("eos_token_id", [])).tolist() for config in configs)
        return tuple(dict.fromkeys(end for ends in listed for end in ends if end is not None))
