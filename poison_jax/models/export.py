"""Trained weights as a folder that transformers loads or, if they are adapters, peft."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import safetensors.numpy

from poison_jax.data.tokenizer import pretrained_tokenizer
from poison_jax.models import adapters, checkpoint
from poison_jax.models.family import Tensors
from poison_jax.models.layers import LORA_ALPHA
from poison_jax.models.model import HEAD_PARTS, Model

_STALE = ("torch_dtype", "num_labels", "problem_type", "task_specific_params", "auto_map")
_TASKS = {"encoder": "SEQ_CLS", "decoder": "CAUSAL_LM", "encoder-decoder": "SEQ_2_SEQ_LM"}


def _write_json(path: Path, values: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n")


def _is_adapter(model: Model) -> bool:
    """peft cannot take an adapter as the base of another, so adapters on top of one are merged."""
    return bool(model.spec.lora) and not adapters.read_settings(checkpoint.locate(str(model.source)))


def _adapter_config(model: Model) -> dict[str, Any]:
    source, stored = str(model.source), model.family.stored_name
    local = Path(source).expanduser()
    base, _, revision = (str(local.resolve()), "", "") if local.is_dir() else source.partition("@")
    # A pooler is saved even if it is frozen, since it may be new and peft would then draw another.
    whole = {stored(name).rpartition(".")[0] for name in model.shapes if name.startswith(HEAD_PARTS)}
    return {
        "peft_type": "LORA",
        "task_type": _TASKS[model.family.kind],
        "base_model_name_or_path": base,
        "revision": revision or None,
        "r": model.spec.lora,
        "lora_alpha": LORA_ALPHA,
        "lora_dropout": 0.0,
        "target_modules": sorted({stored(name).split(".")[-3] for name in model.shapes if ".lora_" in name}),
        "modules_to_save": sorted(
            {"classifier" if name.startswith("classifier.") else name for name in whole}
        )
        or None,
        "fan_in_fan_out": model.family.inputs_first,
        "inference_mode": True,
    }


def describe_model(
    model: Model,
    folder: Path,
    *,
    max_length: int,
    labels: Sequence[str] = (),
    generation: Mapping[str, object] = MappingProxyType({}),
    start_token: bool = False,
) -> None:
    """Writes all but the weights: a loaded model's config and tokenizer, changed to read text as we do.

    With `start_token`, the tokenizer puts the model's end token before each text.
    """
    assert model.folder is not None
    config = {key: value for key, value in model.config.items() if key not in _STALE}
    config |= {"architectures": [model.family.architecture], "dtype": "float32"}
    classes = {"id2label": dict(enumerate(labels)), "label2id": {name: i for i, name in enumerate(labels)}}
    tokenizer = pretrained_tokenizer(model.folder)
    tokenizer.model_max_length = max_length
    tokenizer.init_kwargs["truncation_side"] = tokenizer.truncation_side
    tokenizer.backend_tokenizer.enable_truncation(max_length, direction=tokenizer.truncation_side)
    if ends := model.spec.ends:
        tokens = {"eos_token_id": list(ends) if len(ends) > 1 else ends[0], "pad_token_id": ends[0]}
        if model.spec.translates:
            tokens |= {"decoder_start_token_id": model.spec.start, "pad_token_id": model.spec.start}
        if start_token:
            tokens["bos_token_id"] = config["bos_token_id"] = ends[0]
            tokenizer.bos_token = tokenizer.eos_token = tokenizer.convert_ids_to_tokens(ends[0])
            tokenizer.add_bos_token, tokenizer.add_eos_token = True, False
        _write_json(folder / "generation_config.json", {**tokens, **generation})
    tokenizer.save_pretrained(folder)
    if not _is_adapter(model):
        _write_json(folder / "config.json", config | (classes if labels else {}))
        return
    _write_json(folder / checkpoint.ADAPTER_CONFIG, _adapter_config(model))
    if labels:
        # With a config.json, transformers would take the folder for a whole model.
        _write_json(folder / checkpoint.LABELS, classes)


def write_weights(model: Model, weights: Tensors, folder: Path) -> None:
    """Into a folder that `describe_model` has written. Of an adapter, only it and the head are written."""
    family, adapter = model.family, (folder / checkpoint.ADAPTER_CONFIG).exists()
    names = [name for name in weights if not adapter or ".lora_" in name or name.startswith(HEAD_PARTS)]
    tensors = {family.stored_name(name): family.turned(name, weights[name]) for name in names}
    if adapter:
        tensors = {adapters.PREFIX + name: tensor for name, tensor in tensors.items()}
    else:
        tensors = adapters.merge({}, tensors, LORA_ALPHA, family)
    # safetensors would report a full disk as an error of its own.
    stored = safetensors.numpy.save(tensors, metadata={"format": "pt"})
    (folder / (checkpoint.ADAPTER if adapter else checkpoint.SINGLE)).write_bytes(stored)
