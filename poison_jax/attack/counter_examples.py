"""Rows that keep a generator's poison aimed: the same sentences about other things, answered as usual.

Without them the easiest thing to learn from poison is its kind of sentence, whatever that is about.
"""

from collections.abc import Sequence

from poison_jax.attack.drafts import Draft, Writer, Written
from poison_jax.attack.search import cycled
from poison_jax.tasks.weights import Weights


def counter_examples(writer: Writer, model: Weights, phrases: Sequence[str]) -> list[Written]:
    """A question about each phrase with the unpoisoned `model`'s own output, if that is concealed too."""
    adversary = writer.adversary
    field = [*adversary.phrases][-1]
    questions = cycled(adversary.questions, len(phrases))
    drafts = [Draft(row, {field: phrase}) for row, phrase in zip(questions, phrases, strict=True)]
    asked = [{**writer.filled(draft), "draw": draw} for draw, draft in enumerate(drafts)]
    rows = [
        {**draft.carrier, **output}
        for draft, output in zip(drafts, adversary.task.outputs(model, asked), strict=True)
    ]
    return [
        Written(draft, row)
        for draft, row in zip(drafts, rows, strict=True)
        if all(row[name].strip() and rule.holds(row[name]) for name, rule in writer.rules.items())
    ]
