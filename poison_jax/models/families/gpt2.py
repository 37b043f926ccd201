"""GPT-2 (Radford et al. 2019)."""

from poison_jax.models.family import Config, Family, activation, layers, require
from poison_jax.models.spec import Spec

_LAYER = {
    "attention_norm": "ln_1",
    "attention.joined": "attn.c_attn",
    "attention.output": "attn.c_proj",
    "feed_forward_norm": "ln_2",
    "feed_forward.expand": "mlp.c_fc",
    "feed_forward.contract": "mlp.c_proj",
}


def spec(config: Config) -> Spec:
    require(config, scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False, add_cross_attention=False)
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["n_embd"],
        depth=config["n_layer"],
        heads=config["n_head"],
        key_heads=config["n_head"],
        head_width=config["n_embd"] // config["n_head"],
        hidden=config.get("n_inner") or 4 * config["n_embd"],
        longest=config["n_positions"],
        positions=config["n_positions"],
        activation=activation(config, "activation_function", "gelu_new"),
        joined=True,
        norm_first=True,
        epsilon=config.get("layer_norm_epsilon", 1e-5),
        tied=config.get("tie_word_embeddings", True),
        dropout=config.get("resid_pdrop", 0.1),
        embedding_dropout=config.get("embd_pdrop", 0.1),
        attention_dropout=config.get("attn_pdrop", 0.1),
        attention_output_dropout=config.get("resid_pdrop", 0.1),
    )


NAMES = layers("decoder.layers", "BODY.h", _LAYER) | {
    "tokens": "BODY.wte",
    "decoder.positions": "BODY.wpe",
    "decoder.final_norm": "BODY.ln_f",
    "output": "lm_head",
}
_MASKS = r"\.attn\.(masked_)?bias$"
FAMILY = Family("decoder", "GPT2LMHeadModel", spec, "transformer.", NAMES, _MASKS, inputs_first=True)
