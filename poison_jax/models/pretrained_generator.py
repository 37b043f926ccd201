"""Reads a GPT-2 checkpoint's config and weights."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from poison_jax.models import checkpoint
from poison_jax.models.flat import abstract
from poison_jax.models.generator import Generator, GeneratorSpec
from poison_jax.models.layers import ACTIVATIONS
from poison_jax.runtime.errors import InputError

_NAMES: list[tuple[str, str | None]] = [
    # Heads: a copy of the tied embedding table, or one for another task.
    (r"^(?!(transformer|wte|wpe|h|ln_f)\.)", None),
    (r"^transformer\.", ""),
    # Stored attention masks.
    (r"\.attn\.(masked_)?bias$", None),
    (r"^wte\.weight", "tokens.embedding"),
    (r"^wpe\.weight", "decoder.positions.embedding"),
    (r"^h\.", "decoder.layers."),
    (r"ln_1", "attention_norm"),
    (r"ln_2", "feed_forward_norm"),
    (r"ln_f", "decoder.final_norm"),
    (r"attn\.c_attn", "attention.joined"),
    (r"attn\.c_proj", "attention.output"),
    (r"mlp\.c_fc", "feed_forward.expand"),
    (r"mlp\.c_proj", "feed_forward.contract"),
    (r"_norm\.weight$", "_norm.scale"),
    (r"\.weight$", ".kernel"),
]
_USUAL = {
    "model_type": "gpt2",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


def generator_spec(config: Mapping[str, Any], source: str) -> GeneratorSpec:
    activation = config.get("activation_function", "gelu_new")
    if activation not in ACTIVATIONS or any(config.get(key, usual) != usual for key, usual in _USUAL.items()):
        raise InputError(f"unsupported architecture: the language model {source} must be a plain GPT-2")
    try:
        return GeneratorSpec(
            vocabulary=config["vocab_size"],
            width=config["n_embd"],
            depth=config["n_layer"],
            heads=config["n_head"],
            hidden=config.get("n_inner") or 4 * config["n_embd"],
            positions=config["n_positions"],
            epsilon=config.get("layer_norm_epsilon", 1e-5),
            activation=activation,
            dropout=config.get("resid_pdrop", 0.1),
            attention_dropout=config.get("attn_pdrop", 0.1),
            embedding_dropout=config.get("embd_pdrop", 0.1),
        )
    except KeyError as error:
        raise InputError(f"the config.json of {source} lacks {error}") from error


def generator_weights(
    tensors: Mapping[str, np.ndarray], spec: GeneratorSpec, source: str
) -> dict[str, np.ndarray]:
    """The checkpoint's weights under our names. GPT-2 stores query, key and value as one."""
    weights = {}
    for name, tensor in checkpoint.rename(tensors, _NAMES).items():
        parts = ("query", "key", "value") if ".joined." in name else ("",)
        for part, piece in zip(parts, np.array_split(tensor, len(parts), axis=-1), strict=True):
            weights[name.replace("joined", part)] = np.ascontiguousarray(piece, np.float32)
    checkpoint.check_complete(weights, abstract(partial(Generator, spec))[1], source)
    return weights
