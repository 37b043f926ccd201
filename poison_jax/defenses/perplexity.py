"""Section 6 of Wallace et al. (2021): poison is seldom fluent."""

from collections.abc import Collection

import jax

from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.errors import InputError
from poison_jax.models import checkpoint
from poison_jax.models.pretrained_generator import generator_spec
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.readings import mean_losses


def check_language_model(defenses: Collection[str], name: str) -> None:
    """Fails before any training if one of these defenses needs a GPT-2 that is not to be had."""
    if {"perplexity", "scan"}.isdisjoint(defenses):
        return
    try:
        generator_spec(checkpoint.read_json(checkpoint.locate(name) / "config.json"), name)
    except InputError as error:
        raise InputError(f"perplexity needs a GPT-2 as --language-model: {error}") from error


def perplexity(evidence: Evidence) -> Scores:
    """The logarithm of a pretrained GPT-2's perplexity on each row's text, or its translation."""
    task, field = LanguageModeling.load(evidence.language_model), next(iter(evidence.task.fields))
    examples = task.encode([{"text": row[field]} for row in evidence.rows])
    return mean_losses(task, evidence.rounded(task.init(jax.random.key(0))), examples)
