"""Section 6 of Wallace et al. (2021): poison is seldom fluent."""

from collections.abc import Collection

import jax

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.states import mean_losses


def check_language_model(defenses: Collection[str], name: str) -> None:
    """Fails before any training if one of these defenses needs a GPT-2 that is not to be had."""
    if "perplexity" not in defenses:
        return
    try:
        LanguageModeling.load(name)
    except InputError as error:
        raise InputError(
            f"perplexity needs a GPT-2: {error}. Give one as --language-model, or do without by naming"
            " other --signals (scan) or --defenses (audit)"
        ) from error


def perplexity(evidence: Evidence) -> Scores:
    """The logarithm of a pretrained GPT-2's perplexity on each row's text, or its translation."""
    codec = evidence.task.codec
    task = LanguageModeling.load(evidence.language_model, codec.tokenizer.max_length)
    examples = task.codec.encode([{"text": codec.prose(row)} for row in evidence.rows])
    return mean_losses(task.learner, evidence.rounded(task.learner.init(jax.random.key(0))), examples)
