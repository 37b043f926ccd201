"""DistilBERT (Sanh et al. 2019)."""

from poison_jax.models.families import bert
from poison_jax.models.family import Config, Family, activation, layers
from poison_jax.models.spec import Spec

_LAYER = {
    "attention.query": "attention.q_lin",
    "attention.key": "attention.k_lin",
    "attention.value": "attention.v_lin",
    "attention.output": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "feed_forward.expand": "ffn.lin1",
    "feed_forward.contract": "ffn.lin2",
    "feed_forward_norm": "output_layer_norm",
}


def spec(config: Config) -> Spec:
    return Spec(
        vocabulary=config["vocab_size"],
        width=config["dim"],
        depth=config["n_layers"],
        heads=config["n_heads"],
        key_heads=config["n_heads"],
        head_width=config["dim"] // config["n_heads"],
        hidden=config["hidden_dim"],
        longest=config["max_position_embeddings"],
        positions=config["max_position_embeddings"],
        embedding_norm=True,
        epsilon=1e-12,
        activation=activation(config, "activation", "gelu"),
        pooler_activation="relu",
        dropout=config.get("dropout", 0.1),
        embedding_dropout=config.get("dropout", 0.1),
        attention_dropout=config.get("attention_dropout", 0.1),
        head_dropout=config.get("seq_classif_dropout", 0.2),
    )


NAMES = bert.EMBEDDINGS | layers("layers", "BODY.transformer.layer", _LAYER)
NAMES |= {"pooler": "pre_classifier", "head": "classifier"}
FAMILY = Family(
    "encoder", "DistilBertForSequenceClassification", spec, "distilbert.", NAMES, r"^vocab_|_ids$"
)
