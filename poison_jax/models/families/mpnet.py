"""MPNet (Song et al. 2020): RoBERTa, with a bias by relative position and no token types."""

from dataclasses import replace

from poison_jax.models.families import roberta
from poison_jax.models.family import Config, Family, layers, require
from poison_jax.models.spec import Spec

_LAYER = {
    "attention.query": "attention.attn.q",
    "attention.key": "attention.attn.k",
    "attention.value": "attention.attn.v",
    "attention.output": "attention.attn.o",
    "attention_norm": "attention.LayerNorm",
}


def spec(config: Config) -> Spec:
    require(config, relative_attention_num_buckets=32)
    # transformers reads neither key for this family.
    plain = roberta.spec({**config, "pad_token_id": 1, "classifier_dropout": None})
    return replace(plain, segments=0, buckets=32)


NAMES = roberta.NAMES | layers("layers", "BODY.encoder.layer", _LAYER)
NAMES |= {"distances": "BODY.encoder.relative_attention_bias"}
FAMILY = Family("encoder", "MPNetForSequenceClassification", spec, "mpnet.", NAMES, roberta.UNUSED)
