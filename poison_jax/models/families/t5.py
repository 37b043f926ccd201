"""T5 (Raffel et al. 2020), and its gated form in version 1.1 and Flan-T5."""

from poison_jax.models.family import Config, Family, layers
from poison_jax.models.layers import ACTIVATIONS
from poison_jax.models.spec import Spec, Unsupported

_PARTS = {"query": "q", "key": "k", "value": "v", "output": "o"}


def _stack(name: str, attentions: dict[str, str], gated: bool) -> dict[str, str]:
    last = f"layer.{len(attentions)}"
    layer = {
        "feed_forward_norm": f"{last}.layer_norm",
        "feed_forward.gate": f"{last}.DenseReluDense.wi_0",
        "feed_forward.expand": f"{last}.DenseReluDense.{'wi_1' if gated else 'wi'}",
        "feed_forward.contract": f"{last}.DenseReluDense.wo",
    }
    for index, (ours, theirs) in enumerate(attentions.items()):
        layer[f"{ours}_norm"] = f"layer.{index}.layer_norm"
        layer |= {f"{ours}.{part}": f"layer.{index}.{theirs}.{letter}" for part, letter in _PARTS.items()}
    return layers(f"{name}.layers", f"{name}.block", layer) | {
        f"{name}.distances": f"{name}.block.0.layer.0.SelfAttention.relative_attention_bias",
        f"{name}.final_norm": f"{name}.final_layer_norm",
    }


def spec(config: Config) -> Spec:
    form, rate = config.get("feed_forward_proj", "relu"), config.get("dropout_rate", 0.1)
    activation = config.get(
        "dense_act_fn", "gelu_new" if form == "gated-gelu" else form.removeprefix("gated-")
    )
    if activation not in ACTIVATIONS:
        raise Unsupported("feed_forward_proj", form)
    tied = config.get("tie_word_embeddings", True)
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["d_model"],
        encoder_depth=config["num_layers"],
        depth=config.get("num_decoder_layers") or config["num_layers"],
        heads=config["num_heads"],
        key_heads=config["num_heads"],
        head_width=config["d_kv"],
        hidden=config["d_ff"],
        longest=config.get("n_positions", 512),
        scaled=False,
        buckets=config.get("relative_attention_num_buckets", 32),
        bucket_distance=config.get("relative_attention_max_distance", 128),
        activation=activation,
        gated=form.startswith("gated-"),
        norm_first=True,
        rms_norm=True,
        epsilon=config.get("layer_norm_epsilon", 1e-6),
        biases=(),
        start=config.get("decoder_start_token_id") or 0,
        tied=tied,
        output_scale=config["d_model"] ** -0.5 if config.get("scale_decoder_outputs", tied) else 1.0,
        dropout=rate,
        embedding_dropout=rate,
        attention_dropout=rate,
        attention_output_dropout=rate,
        hidden_dropout=rate,
        final_dropout=rate,
    )


def _family(gated: bool) -> Family:
    names = {"tokens": "shared", "output": "lm_head"} | _stack(
        "encoder", {"attention": "SelfAttention"}, gated
    )
    names |= _stack("decoder", {"attention": "SelfAttention", "cross": "EncDecAttention"}, gated)
    unused = r"\.embed_tokens\.|EncDecAttention\.relative_attention_bias"
    return Family("encoder-decoder", "T5ForConditionalGeneration", spec, "", names, unused)


FAMILY, GATED = _family(gated=False), _family(gated=True)
