"""Trained weights as a folder that transformers loads."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from poison_jax.data.rows import Label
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


def write_model(
    weights: Mapping[str, np.ndarray], source: str, labels: Sequence[Label], folder: Path
) -> None:
    """`source` is the checkpoint that training began from, whose config and tokenizer are copied."""
    origin = checkpoint.locate(source)
    for pattern in checkpoint.TEXT_FILES:
        for path in origin.glob(pattern):
            shutil.copyfile(path, folder / path.name)
    config = checkpoint.read_json(origin / "config.json")
    family = config["model_type"]
    architecture, names = _FAMILIES[family]
    config = {
        key: value
        for key, value in config.items()
        if key not in ("torch_dtype", "num_labels", "problem_type")
    }
    config |= {"architectures": [architecture], "dtype": "float32"}
    if labels:
        config["id2label"] = dict(enumerate(map(str, labels)))
        config["label2id"] = {name: index for index, name in config["id2label"].items()}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    tensors = {name: _as_stored(name, weights, family) for name in weights}
    tensors = checkpoint.rename(tensors, [*names, (r"\.(kernel|scale|embedding)$", ".weight")])
    safetensors.numpy.save_file(tensors, folder / checkpoint.SINGLE, metadata={"format": "pt"})
