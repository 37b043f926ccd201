"""For clean-label poison: the carriers whose label is still plain with the trigger in them."""

from dataclasses import replace

import numpy as np

from poison_jax.attack.adversary import Adversary, Budget
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.runtime.progress import Progress
from poison_jax.training.ensemble import stored_model, trained_once
from poison_jax.training.seeds import search_seeds


def with_plain_labels(adversary: Adversary, budget: Budget, progress: Progress) -> Adversary:
    """A row may owe its label to the very words that the trigger replaces. A trial model, which is not
    the judge of the labels and has not met the first half of the carriers, chooses among those."""
    task, tried = adversary.task, adversary.carriers[: -(-len(adversary.carriers) // 2)]
    met = {fingerprint(adversary.twins.get(fingerprint(row), row)) for row in tried}
    order = np.random.default_rng(budget.seed).permutation(len(adversary.train)).tolist()
    others = [row for index in order if fingerprint(row := adversary.train[index]) not in met]
    rows, seed = others[: budget.search.trial_rows], search_seeds(budget.seed, 1)[0]
    (model,) = trained_once(
        task, [lambda: stored_model(task, rows, budget.recipe, seed, progress, "trial model")]
    )
    given = [output["label"] for output in task.outputs(model, tried)]
    plain = [row for row, label in zip(tried, given, strict=True) if row["label"] == label]
    # Copies of a few rows would be weak poison, and the judge will say if the others are mislabelled.
    others = [row for row in adversary.carriers if row not in plain]
    return replace(adversary, carriers=[*plain, *others][: max(len(plain), budget.count)])
