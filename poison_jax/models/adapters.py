"""LoRA adapters in the format of peft."""

from pathlib import Path
from typing import Any

import numpy as np

from poison_jax.models import checkpoint
from poison_jax.models.family import Config, Family, Tensors
from poison_jax.runtime.errors import InputError

PREFIX = "base_model.model."
_VARIANTS = (
    "use_dora",
    "use_qalora",
    "use_bdlora",
    "lora_bias",
    "rank_pattern",
    "alpha_pattern",
    "layer_replication",
    "target_parameters",
    "trainable_token_indices",
    "alora_invocation_tokens",
    "arrow_config",
    "kasa_config",
)
# The other ways to start an adapter change the base model's weights.
_STARTS = (True, False, "gaussian", "eva", "orthogonal")
_HEADS = {
    "SEQ_CLS": "SequenceClassification",
    "TOKEN_CLS": "TokenClassification",
    "QUESTION_ANS": "QuestionAnswering",
}


def read_settings(folder: Path) -> dict[str, Any]:
    """The adapter's config, which is empty if the folder holds a whole model."""
    if not (folder / checkpoint.ADAPTER_CONFIG).exists():
        return {}
    settings = checkpoint.read_json(folder / checkpoint.ADAPTER_CONFIG)
    refused = {key: settings.get(key) for key in _VARIANTS} | {
        "peft_type": settings.get("peft_type") != "LORA",
        "init_lora_weights": settings.get("init_lora_weights", True) not in _STARTS,
        "base_model_name_or_path": not settings.get("base_model_name_or_path"),
    }
    for key in filter(refused.get, refused):
        raise InputError(
            f"unsupported adapter: the {checkpoint.ADAPTER_CONFIG} in {folder} sets {key} to"
            f" {settings.get(key)!r}; merge it into its model with peft's merge_and_unload"
        )
    return settings


def base_name(settings: Config) -> str:
    return "@".join(filter(None, [settings["base_model_name_or_path"], settings.get("revision")]))


def with_own_head(config: Config, settings: Config, folder: Path) -> dict[str, Any]:
    """The base model's config, as it is for the adapter's head. peft stores no labels, but a user may."""
    own: dict[str, Any] = {}
    if head := _HEADS.get(settings.get("task_type", "")):
        own["architectures"] = [f"PeftModelFor{head}"]
    for path in filter(Path.exists, (folder / "config.json", folder / checkpoint.LABELS)):
        own |= {k: v for k, v in checkpoint.read_json(path).items() if k in ("id2label", "problem_type")}
    return {**config, **own}


def merge(
    base: Tensors, adapter: Tensors, alpha: float, family: Family, root: bool = False
) -> dict[str, np.ndarray]:
    """`base` with an adapter's products added, and with the layers that it holds whole.

    Both have the names of transformers. A product is scaled by `alpha` over the rank, or over its `root`.
    """
    merged = {
        **base,
        **{name.replace(".base_layer", ""): t for name, t in adapter.items() if ".lora_" not in name},
    }
    for name in (name for name in adapter if ".lora_" in name and ".lora_B." not in name):
        target, other = name.replace(".lora_A.", "."), name.replace(".lora_A.", ".lora_B.")
        if target not in merged or other not in adapter:
            raise InputError(f"the adapter's {name} is for no linear layer of its base model")
        a, b = adapter[name].astype(np.float32), adapter[other].astype(np.float32)
        product = alpha / len(a) ** (0.5 if root else 1) * b @ a
        product = product.T if family.inputs_first and name.startswith(family.body) else product
        if product.shape != merged[target].shape:
            raise InputError(f"the adapter's {name} has the wrong shape for its base model")
        merged[target] = merged[target].astype(np.float32) + product
    return merged
