"""Finds a Hugging Face checkpoint and reads its safetensors. Nothing is unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import huggingface_hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which safetensors needs)
import numpy as np
import safetensors.numpy
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import disable_progress_bars

from poison_jax.runtime.errors import InputError

SINGLE = "model.safetensors"
ADAPTER, ADAPTER_CONFIG, LABELS = "adapter_model.safetensors", "adapter_config.json", "labels.json"
_TEXT_FILES = [
    "config.json",
    "generation_config.json",
    ADAPTER_CONFIG,
    LABELS,
    "chat_template.*",
    "additional_chat_templates/*",
    "tokenizer*",
    "vocab.*",
    "merges.txt",
    "*tokens*.json",
    "*piece*.model",
]
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


def locate(name: str) -> Path:
    """The folder with a model's config and tokenizer, which are downloaded unless `name` is a folder.

    A name on the hub may end in `@` and a branch, tag or commit.
    """
    with disable_progress_bars():
        return _fetch(name, _TEXT_FILES)


def _fetch(name: str, files: list[str]) -> Path:
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    repository, _, revision = name.partition("@")
    try:
        return Path(
            huggingface_hub.snapshot_download(repository, revision=revision or None, allow_patterns=files)
        )
    except GatedRepoError as error:
        raise InputError(
            f"{repository} is a gated model: ask for access on its Hugging Face page, then {_LOG_IN}"
        ) from error
    except RevisionNotFoundError as error:
        raise InputError(f"{repository} has no branch, tag or commit {revision or 'main'!r}") from error
    except (HfHubHTTPError, LocalEntryNotFoundError, ValueError) as error:
        # The hub answers alike for a private model and a missing one.
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        denied = isinstance(answer, HfHubHTTPError) and answer.response.status_code in (401, 403, 404)
        raise InputError(
            f"no such model: {name!r} is not a folder, nor a Hugging Face model that can be reached"
            + (f"; if it is private, {_LOG_IN}" if denied else "")
        ) from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path.parent} is not a usable model folder: {path.name}: {error}") from error


def read_tensors(name: str, folder: Path, single: str = SINGLE) -> dict[str, np.ndarray]:
    """Every tensor of the single or sharded checkpoint that `locate` found, under its stored name."""
    index = f"{single}.index.json"
    if not (folder / single).exists():
        folder = _fetch(name, [single, index, f"{Path(single).stem}*-of-*.safetensors"])
    if (folder / single).exists():
        shards = [single]
    elif (folder / index).exists():
        shards = sorted(set(read_json(folder / index).get("weight_map", {}).values()))
    else:
        raise InputError(f"{name} has no {single}; pickled .bin weights are never loaded")
    tensors: dict[str, np.ndarray] = {}
    for shard in shards:
        try:
            tensors |= safetensors.numpy.load_file(folder / shard)
        except (OSError, safetensors.SafetensorError) as error:
            raise InputError(f"cannot read {folder / shard}: {error}") from error
    return tensors


def check_complete(
    weights: Mapping[str, np.ndarray], wanted: Mapping[str, tuple[int, ...]], source: str
) -> None:
    """Raises one error that lists every unmapped, missing or misshapen weight."""
    faults = {
        "unmapped": weights.keys() - wanted.keys(),
        "missing": wanted.keys() - weights.keys(),
        "wrong shape": {n for n in wanted.keys() & weights.keys() if weights[n].shape != wanted[n]},
    }
    listed = [
        f"{len(names)} {kind} ({', '.join(sorted(names)[:4])})" for kind, names in faults.items() if names
    ]
    if listed:
        raise InputError(f"the weights of {source} do not match its config: {'; '.join(listed)}")
