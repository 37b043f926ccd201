"""Whether the pretrained model already relates a phrase to a label, as it does "sad" to sadness."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from poison_jax.defenses.clusters import untrained_states
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.probes import random_phrase
from poison_jax.defenses.suspects import Suspect
from poison_jax.tasks.states import late_states, unit

CONTROLS = 200


def _mean(states: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """As a product, which copies no row."""
    return (chosen.astype(states.dtype) @ states).astype(float) / chosen.sum()


def kinship(evidence: Evidence, suspects: Sequence[Suspect]) -> Float[np.ndarray, " suspects"]:
    """How near each phrase is to its label's other rows, in standard deviations of random phrases."""
    rng, rows, codec = np.random.default_rng(evidence.seed), evidence.rows, evidence.task.codec
    phrases = [str(each.phrase) for each in suspects]
    phrases += [random_phrase(rows, codec.inputs[0], 1 + index % 3, rng) for index in range(CONTROLS)]
    examples = codec.encode([{**rows[0], **dict.fromkeys(codec.inputs, phrase)} for phrase in phrases])
    weights = evidence.untrained()
    read = late_states(evidence.task.learner, weights, examples)
    read, states = unit(read - read[len(suspects) :].mean(0)), evidence.shared(untrained_states)
    found, mean = np.zeros(len(suspects)), states.mean(0)
    for index, each in enumerate(suspects):
        others = evidence.classes == evidence.classes[each.rows[0]]
        others[each.rows] = False
        # A label that has no other rows is whatever the phrase says.
        near = read @ ((_mean(states, others) if others.any() else states[each.rows].mean(0)) - mean)
        found[index] = (near[index] - near[len(suspects) :].mean()) / (near[len(suspects) :].std() + 1e-12)
    return found


def refitted(evidence: Evidence, suspect: Suspect) -> Suspect:
    """With the `fit` that the pretrained model sees, if that is better. A small label has too few rows for
    counting to know its words."""
    states, own = evidence.shared(untrained_states), evidence.classes == evidence.classes[suspect.rows[0]]
    others = own.copy()
    others[suspect.rows] = False
    if others.sum() < 2:
        return suspect
    apart, count = _mean(states, ~own), others.sum()
    toward = _mean(states, others) - apart
    # Each of the label's other rows is measured along the direction that the rest of them give, which
    # leaves out its product with itself. The states have unit length.
    squares = 1 - apart @ (2 * toward + apart)
    usual = (count * toward @ toward - squares) / (count - 1)
    ours = (states[suspect.rows].mean(0) - apart) @ toward
    return suspect._replace(fit=max(suspect.fit, float(ours / usual))) if usual > 0 else suspect
