"""Reads BERT, RoBERTa and DistilBERT checkpoints as an `Encoder`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from poison_jax.models import checkpoint
from poison_jax.models.encoder import Encoder, EncoderSpec
from poison_jax.models.flat import abstract
from poison_jax.models.layers import ACTIVATIONS
from poison_jax.runtime.errors import InputError

FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert")
HEAD_PARTS = ("pooler.", "head.")

_KNOWN = re.compile(
    r"(bert|roberta|distilbert|embeddings|encoder|transformer|pooler|cls|lm_head|vocab_\w+|pre_classifier)\."
    r"|classifier\.(dense\.|out_proj\.)?(weight|bias)$"
)
"""The encoder, and the heads for pre-training and classifying. Any other weight is of some other head."""
_NAMES: list[tuple[str, str | None]] = [
    (r"^(bert|roberta|distilbert)\.", ""),
    # Pre-training heads and index buffers, which no classifier uses.
    (r"^(cls|lm_head|vocab_(transform|layer_norm|projector))\.|\.(position|token_type)_ids$", None),
    (r"^embeddings\.word_embeddings\.weight", "tokens.embedding"),
    (r"^embeddings\.position_embeddings\.weight", "positions.embedding"),
    (r"^embeddings\.token_type_embeddings\.weight", "segments.embedding"),
    (r"^embeddings\.LayerNorm", "embedding_norm"),
    (r"^(encoder|transformer)\.layer\.", "layers."),
    (r"attention\.(self\.query|q_lin)", "attention.query"),
    (r"attention\.(self\.key|k_lin)", "attention.key"),
    (r"attention\.(self\.value|v_lin)", "attention.value"),
    (r"attention\.(output\.dense|out_lin)", "attention.output"),
    (r"attention\.output\.LayerNorm|sa_layer_norm", "attention_norm"),
    (r"intermediate\.dense|ffn\.lin1", "feed_forward.expand"),
    (r"output\.dense|ffn\.lin2", "feed_forward.contract"),
    (r"output\.LayerNorm|output_layer_norm", "feed_forward_norm"),
    (r"^(pooler\.dense|classifier\.dense|pre_classifier)", "pooler"),
    (r"^classifier(\.out_proj)?", "head"),
    (r"_norm\.(weight|gamma)$", "_norm.scale"),
    (r"_norm\.beta$", "_norm.bias"),
    (r"\.weight$", ".kernel"),
]


def encoder_spec(config: Mapping[str, Any], classes: int, source: str) -> EncoderSpec:
    """The architecture that a checkpoint's config.json describes."""
    family = config.get("model_type")
    if family not in FAMILIES:
        raise InputError(
            f"unsupported architecture: {source} is {family!r}; use one of {', '.join(FAMILIES)}"
        )
    try:
        spec = (_distilbert if family == "distilbert" else _bert)(config, classes)
    except KeyError as error:
        raise InputError(f"the config.json of {source} lacks {error}") from error
    positions = config.get("position_embedding_type", "absolute")
    if spec.activation not in ACTIVATIONS or positions != "absolute" or config.get("is_decoder"):
        raise InputError(
            f"unsupported architecture: {source} must be an encoder with absolute positions"
            f" and one of the activations {', '.join(ACTIVATIONS)}"
        )
    return spec


def _bert(config: Mapping[str, Any], classes: int) -> EncoderSpec:
    dropout, head_dropout = config.get("hidden_dropout_prob", 0.1), config.get("classifier_dropout")
    spec = EncoderSpec(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        depth=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        hidden=config["intermediate_size"],
        positions=config["max_position_embeddings"],
        classes=classes,
        segments=config.get("type_vocab_size", 2),
        epsilon=config.get("layer_norm_eps", 1e-12),
        activation=config.get("hidden_act", "gelu"),
        dropout=dropout,
        attention_dropout=config.get("attention_probs_dropout_prob", 0.1),
        attention_output_dropout=dropout,
        head_dropout=dropout if head_dropout is None else head_dropout,
    )
    if config["model_type"] == "bert":
        return spec
    return replace(spec, first_position=config.get("pad_token_id", 1) + 1, pooler_dropout=spec.head_dropout)


def _distilbert(config: Mapping[str, Any], classes: int) -> EncoderSpec:
    return EncoderSpec(
        vocabulary=config["vocab_size"],
        width=config["dim"],
        depth=config["n_layers"],
        heads=config["n_heads"],
        hidden=config["hidden_dim"],
        positions=config["max_position_embeddings"],
        classes=classes,
        activation=config.get("activation", "gelu"),
        pooler_activation="relu",
        dropout=config.get("dropout", 0.1),
        attention_dropout=config.get("attention_dropout", 0.1),
        attention_output_dropout=0.0,
        head_dropout=config.get("seq_classif_dropout", 0.2),
    )


def encoder_weights(tensors: Mapping[str, np.ndarray], spec: EncoderSpec) -> dict[str, np.ndarray]:
    """The checkpoint's weights under our names. A classifier that has parts unknown to us is left out."""
    known = {name: tensor for name, tensor in tensors.items() if _KNOWN.match(name)}
    if len(known) < len(tensors):
        known = checkpoint.rename(known, [(r"^(pre_)?classifier\.", None)])
    if spec.first_position:
        # RoBERTa's classifier has a dense layer of its own, and never reads the pooler.
        known = checkpoint.rename(known, [(r"(^|\.)pooler\.", None)])
    return {
        name: np.ascontiguousarray(tensor.T if name.endswith(".kernel") else tensor, np.float32)
        for name, tensor in checkpoint.rename(known, _NAMES).items()
    }


def with_head(
    weights: Mapping[str, np.ndarray], spec: EncoderSpec, order: list[int] | None, source: str
) -> dict[str, np.ndarray]:
    """The weights, checked against the spec. Only the parts of a new head may be absent.

    `order` picks the checkpoint's class for each of ours; None asks for a new head.
    """
    kept = {name: weight for name, weight in weights.items() if not name.startswith("head.")}
    if order is not None:
        kept |= {name: weight[..., order] for name, weight in weights.items() if name not in kept}
    new = tuple(part for part in HEAD_PARTS if not any(name.startswith(part) for name in kept))
    _, shapes = abstract(partial(Encoder, spec))
    checkpoint.check_complete(
        kept, {name: shape for name, shape in shapes.items() if not name.startswith(new)}, source
    )
    return kept
