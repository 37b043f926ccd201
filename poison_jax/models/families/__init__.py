"""One file for each family of checkpoints: its config as a `Spec`, and its names for our weights."""

from poison_jax.models.families import (
    bert,
    distilbert,
    gpt2,
    llama,
    modernbert,
    mpnet,
    qwen2,
    qwen3,
    roberta,
    t5,
)
from poison_jax.models.family import Config, Family

FAMILIES = {
    "bert": bert.FAMILY,
    "roberta": roberta.FAMILY,
    "xlm-roberta": roberta.XLM,
    "distilbert": distilbert.FAMILY,
    "mpnet": mpnet.FAMILY,
    "modernbert": modernbert.FAMILY,
    "gpt2": gpt2.FAMILY,
    "llama": llama.FAMILY,
    "qwen2": qwen2.FAMILY,
    "qwen3": qwen3.FAMILY,
    "t5": t5.FAMILY,
}
"""By the `model_type` of a config."""


def family_of(config: Config) -> Family:
    family = FAMILIES[config["model_type"]]
    return t5.GATED if family is t5.FAMILY and family.spec(config).gated else family
