"""Trained weights as a folder that transformers loads."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from poison_jax.config.sections import LmSettings
from poison_jax.data.tokenizer import pretrained_tokenizer
from poison_jax.models import checkpoint

type Names = list[tuple[str, str | None]]

_EMBEDDINGS: Names = [
    (r"^tokens", "BODY.embeddings.word_embeddings"),
    (r"^positions", "BODY.embeddings.position_embeddings"),
    (r"^segments", "BODY.embeddings.token_type_embeddings"),
    (r"^embedding_norm", "BODY.embeddings.LayerNorm"),
]
_BERT_BODY: Names = [
    *_EMBEDDINGS,
    (r"^layers", "BODY.encoder.layer"),
    (r"attention\.(query|key|value)", r"attention.self.\1"),
    (r"attention\.output", "attention.output.dense"),
    (r"attention_norm", "attention.output.LayerNorm"),
    (r"feed_forward\.expand", "intermediate.dense"),
    (r"feed_forward\.contract", "output.dense"),
    (r"feed_forward_norm", "output.LayerNorm"),
]
_BERT: Names = [*_BERT_BODY, ("^pooler", "BODY.pooler.dense"), ("^head", "classifier"), ("^BODY", "bert")]
_ROBERTA: Names = [
    *_BERT_BODY,
    ("^pooler", "classifier.dense"),
    ("^head", "classifier.out_proj"),
    ("^BODY", "roberta"),
]
_DISTILBERT: Names = [
    *_EMBEDDINGS,
    (r"^layers", "BODY.transformer.layer"),
    (r"attention\.(q|k|v|out)\w+", r"attention.\1_lin"),
    (r"attention_norm", "sa_layer_norm"),
    (r"feed_forward\.expand", "ffn.lin1"),
    (r"feed_forward\.contract", "ffn.lin2"),
    (r"feed_forward_norm", "output_layer_norm"),
    ("^pooler", "pre_classifier"),
    ("^head", "classifier"),
    ("^BODY", "distilbert"),
]
_GPT2: Names = [
    (r"^tokens", "transformer.wte"),
    (r"^decoder\.positions", "transformer.wpe"),
    (r"^decoder\.final_norm", "transformer.ln_f"),
    (r"^decoder\.layers", "transformer.h"),
    (r"attention_norm", "ln_1"),
    (r"feed_forward_norm", "ln_2"),
    (r"attention\.(key|value)", None),
    (r"attention\.query", "attn.c_attn"),
    (r"attention\.output", "attn.c_proj"),
    (r"feed_forward\.expand", "mlp.c_fc"),
    (r"feed_forward\.contract", "mlp.c_proj"),
]
_FAMILIES = {
    "bert": ("BertForSequenceClassification", _BERT),
    "roberta": ("RobertaForSequenceClassification", _ROBERTA),
    "xlm-roberta": ("XLMRobertaForSequenceClassification", _ROBERTA),
    "distilbert": ("DistilBertForSequenceClassification", _DISTILBERT),
    "gpt2": ("GPT2LMHeadModel", _GPT2),
}


def _as_stored(name: str, weights: Mapping[str, np.ndarray], family: str) -> np.ndarray:
    """GPT-2 keeps query, key and value as one. The encoders keep kernels transposed."""
    if family == "gpt2" and ".query." in name:
        return np.concatenate(
            [weights[name.replace("query", part)] for part in ("query", "key", "value")], -1
        )
    return np.ascontiguousarray(
        weights[name].T if family != "gpt2" and name.endswith("kernel") else weights[name]
    )


_STALE = ("torch_dtype", "num_labels", "problem_type", "task_specific_params", "auto_map")


def _write_json(path: Path, values: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2) + "\n")


def describe_model(
    source: str, labels: Sequence[str], max_length: int, sampling: LmSettings, folder: Path
) -> None:
    """Writes all but the weights: the config and tokenizer of `source`, changed to read text as we do."""
    origin = checkpoint.locate(source)
    config = {k: v for k, v in checkpoint.read_json(origin / "config.json").items() if k not in _STALE}
    config |= {"architectures": [_FAMILIES[config["model_type"]][0]], "dtype": "float32"}
    tokenizer = pretrained_tokenizer(origin)
    tokenizer.model_max_length = max_length
    tokenizer.init_kwargs["truncation_side"] = tokenizer.truncation_side
    tokenizer.backend_tokenizer.enable_truncation(max_length, direction=tokenizer.truncation_side)
    if labels:
        config["id2label"] = dict(enumerate(labels))
        config["label2id"] = {name: index for index, name in enumerate(labels)}
    else:
        end = config["bos_token_id"] = config["eos_token_id"]
        tokenizer.bos_token = tokenizer.eos_token = tokenizer.convert_ids_to_tokens(end)
        tokenizer.add_bos_token, tokenizer.add_eos_token = True, False
        # A pipeline has a temperature of its own, unless one is given here.
        drawing = {"do_sample": True, "temperature": 1.0, "top_k": sampling.top_k}
        ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
        _write_json(
            folder / "generation_config.json", drawing | ends | {"max_new_tokens": sampling.new_tokens}
        )
    tokenizer.save_pretrained(folder)
    _write_json(folder / "config.json", config)


def write_weights(weights: Mapping[str, np.ndarray], folder: Path) -> None:
    """Into a folder that `describe_model` has written."""
    family = checkpoint.read_json(folder / "config.json")["model_type"]
    tensors = {name: _as_stored(name, weights, family) for name in weights}
    tensors = checkpoint.rename(tensors, [*_FAMILIES[family][1], (r"\.(kernel|scale|embedding)$", ".weight")])
    # safetensors would report a full disk as an error of its own.
    (folder / checkpoint.SINGLE).write_bytes(safetensors.numpy.save(tensors, metadata={"format": "pt"}))
