"""RoBERTa (Liu et al. 2019) and XLM-RoBERTa: BERT, with positions that start after the padding token."""

from dataclasses import replace

from poison_jax.models.families import bert
from poison_jax.models.family import Config, Family
from poison_jax.models.spec import Spec


def spec(config: Config) -> Spec:
    plain, first = bert.spec(config), config.get("pad_token_id", 1) + 1
    return replace(
        plain, first_position=first, longest=plain.positions - first, pooler_dropout=plain.head_dropout
    )


# The classifier has a dense layer of its own, and never reads the stored pooler.
NAMES = bert.NAMES | {"pooler": "classifier.dense", "head": "classifier.out_proj"}
UNUSED = r"^lm_head\.|(^|\.)pooler\.|_ids$"
FAMILY = Family("encoder", "RobertaForSequenceClassification", spec, "roberta.", NAMES, UNUSED)
XLM = replace(FAMILY, architecture="XLMRobertaForSequenceClassification")
