"""Qwen 3: Llama, with each head's queries and keys normalised, and perhaps sliding windows."""

from dataclasses import replace

from poison_jax.models.families import llama, qwen2
from poison_jax.models.family import Config, layers
from poison_jax.models.spec import Spec

_LAYER = {"attention.query_norm": "self_attn.q_norm", "attention.key_norm": "self_attn.k_norm"}


def spec(config: Config) -> Spec:
    return replace(qwen2.with_windows({"head_dim": 128, **config}), head_norm=True)


NAMES = llama.NAMES | layers("decoder.layers", "BODY.layers", _LAYER)
FAMILY = replace(llama.FAMILY, architecture="Qwen3ForCausalLM", spec=spec, names=NAMES)
