"""Llama (Touvron et al. 2023), which SmolLM2 is too."""

from poison_jax.models.family import Config, Family, activation, layers, require
from poison_jax.models.positions import frequencies
from poison_jax.models.spec import Spec

_LAYER = {
    "attention_norm": "input_layernorm",
    "attention.query": "self_attn.q_proj",
    "attention.key": "self_attn.k_proj",
    "attention.value": "self_attn.v_proj",
    "attention.output": "self_attn.o_proj",
    "feed_forward_norm": "post_attention_layernorm",
    "feed_forward.gate": "mlp.gate_proj",
    "feed_forward.expand": "mlp.up_proj",
    "feed_forward.contract": "mlp.down_proj",
}
_BIASES = {"attention": "attention_bias", "attention_output": "attention_bias", "feed_forward": "mlp_bias"}


def spec(config: Config) -> Spec:
    require(config, partial_rotary_factor=1)
    heads = config["num_attention_heads"]
    head_width = config.get("head_dim") or config["hidden_size"] // heads
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        depth=config["num_hidden_layers"],
        heads=heads,
        key_heads=config.get("num_key_value_heads") or heads,
        head_width=head_width,
        hidden=config["intermediate_size"],
        longest=config.get("max_position_embeddings", 2048),
        padding=config.get("pad_token_id"),
        rotary=frequencies(rope, config.get("rope_theta", 10_000.0), head_width),
        activation=activation(config, "hidden_act", "silu"),
        gated=True,
        norm_first=True,
        rms_norm=True,
        epsilon=config.get("rms_norm_eps", 1e-6),
        biases=tuple(part for part, key in _BIASES.items() if config.get(key)),
        tied=config.get("tie_word_embeddings", False),
        attention_dropout=config.get("attention_dropout") or 0.0,
    )


NAMES = layers("decoder.layers", "BODY.layers", _LAYER)
NAMES |= {"tokens": "BODY.embed_tokens", "decoder.final_norm": "BODY.norm", "output": "lm_head"}
FAMILY = Family("decoder", "LlamaForCausalLM", spec, "model.", NAMES, r"\.inv_freq$")
