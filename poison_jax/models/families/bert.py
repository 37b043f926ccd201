"""BERT (Devlin et al. 2019), which MiniLM and E5 are too."""

from poison_jax.models.family import Config, Family, activation, layers, require
from poison_jax.models.spec import Spec

EMBEDDINGS = {
    "tokens": "BODY.embeddings.word_embeddings",
    "positions": "BODY.embeddings.position_embeddings",
    "segments": "BODY.embeddings.token_type_embeddings",
    "embedding_norm": "BODY.embeddings.LayerNorm",
}
LAYER = {
    "attention.query": "attention.self.query",
    "attention.key": "attention.self.key",
    "attention.value": "attention.self.value",
    "attention.output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "feed_forward.expand": "intermediate.dense",
    "feed_forward.contract": "output.dense",
    "feed_forward_norm": "output.LayerNorm",
}


def spec(config: Config) -> Spec:
    require(config, position_embedding_type="absolute", is_decoder=False)
    dropout, head_dropout = config.get("hidden_dropout_prob", 0.1), config.get("classifier_dropout")
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        depth=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        key_heads=config["num_attention_heads"],
        head_width=config["hidden_size"] // config["num_attention_heads"],
        hidden=config["intermediate_size"],
        longest=config["max_position_embeddings"],
        positions=config["max_position_embeddings"],
        segments=config.get("type_vocab_size", 2),
        embedding_norm=True,
        epsilon=config.get("layer_norm_eps", 1e-12),
        activation=activation(config, "hidden_act", "gelu"),
        dropout=dropout,
        embedding_dropout=dropout,
        attention_dropout=config.get("attention_probs_dropout_prob", 0.1),
        attention_output_dropout=dropout,
        head_dropout=dropout if head_dropout is None else head_dropout,
    )


NAMES = EMBEDDINGS | layers("layers", "BODY.encoder.layer", LAYER)
NAMES |= {"pooler": "BODY.pooler.dense", "head": "classifier"}
FAMILY = Family("encoder", "BertForSequenceClassification", spec, "bert.", NAMES, r"^cls\.|_ids$")
