"""ModernBERT (Warner et al. 2024)."""

from poison_jax.models.family import Config, Family, activation, layers
from poison_jax.models.positions import frequencies
from poison_jax.models.spec import Spec

_LAYER = {
    "attention_norm": "attn_norm",
    "attention.joined": "attn.Wqkv",
    "attention.output": "attn.Wo",
    "feed_forward_norm": "mlp_norm",
    "feed_forward.expand": "mlp.Wi",
    "feed_forward.contract": "mlp.Wo",
}
_BIASES = {
    "attention": "attention_bias",
    "attention_output": "attention_bias",
    "feed_forward": "mlp_bias",
    "norm": "norm_bias",
    "pooler": "classifier_bias",
}


def spec(config: Config) -> Spec:
    depth, head_width = config["num_hidden_layers"], config["hidden_size"] // config["num_attention_heads"]
    sliding = [kind == "sliding_attention" for kind in config.get("layer_types") or []]
    sliding = sliding or [index % config.get("global_attn_every_n_layers", 3) > 0 for index in range(depth)]

    def rotary(kind: str, theta: float) -> tuple[float, ...]:
        rope = (config.get("rope_parameters") or {}).get(kind) or {}
        return frequencies(rope | (config.get("rope_scaling") or {}), theta, head_width)

    theta = config.get("global_rope_theta", 160_000.0)
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        depth=depth,
        heads=config["num_attention_heads"],
        key_heads=config["num_attention_heads"],
        head_width=head_width,
        hidden=config["intermediate_size"],
        longest=config["max_position_embeddings"],
        embedding_norm=True,
        windows=tuple(slides * (config.get("local_attention", 128) // 2 + 1) for slides in sliding),
        rotary=rotary("full_attention", theta),
        window_rotary=rotary("sliding_attention", config.get("local_rope_theta", 10_000.0) or theta),
        activation=activation(config, "hidden_activation", "gelu"),
        gated=True,
        joined=True,
        norm_first=True,
        epsilon=config.get("norm_eps", 1e-5),
        biases=tuple(part for part, key in _BIASES.items() if config.get(key)),
        mean_pooling=config.get("classifier_pooling") == "mean",
        pooler_activation=activation(config, "classifier_activation", "gelu"),
        pooler_norm=True,
        embedding_dropout=config.get("embedding_dropout", 0.0),
        attention_dropout=config.get("attention_dropout", 0.0),
        attention_output_dropout=config.get("attention_dropout", 0.0),
        hidden_dropout=config.get("mlp_dropout", 0.0),
        head_dropout=config.get("classifier_dropout", 0.0),
    )


NAMES = layers("layers", "BODY.layers", _LAYER) | {
    "tokens": "BODY.embeddings.tok_embeddings",
    "embedding_norm": "BODY.embeddings.norm",
    "final_norm": "BODY.final_norm",
    "pooler": "head.dense",
    "pooler_norm": "head.norm",
    "head": "classifier",
}
FAMILY = Family("encoder", "ModernBertForSequenceClassification", spec, "model.", NAMES, r"^decoder\.")
