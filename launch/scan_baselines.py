"""What a user could do in place of `scan`."""

import jax
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

from poison_jax.defenses.clusters import untrained_states
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.defenses.findings import counted_suspects
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.states import mean_losses


def counting(evidence: Evidence) -> Scores:
    """The surprise of the most surprising phrase that a row has."""
    scores = np.zeros(len(evidence.rows))
    for each in counted_suspects(evidence):
        scores[each.rows] = np.maximum(scores[each.rows], each.surprise)
    return scores


def label_quality(evidence: Evidence) -> Scores:
    """cleanlab's default score, self-confidence: the chance of a row's own
    label under logistic regression on pretrained embeddings, fitted on the other folds of five."""
    folds = KFold(5, shuffle=True, random_state=evidence.seed)
    states, classes = scale(evidence.shared(untrained_states).astype(float)), evidence.classes
    chances = cross_val_predict(
        LogisticRegression(alpha=100), states, classes, cv=folds, method="predict_proba"
    )
    return -chances[np.arange(len(classes)), classes]


def onion(evidence: Evidence) -> Scores:
    """Qi et al. (2021): how far a GPT-2's loss on a row falls without its oddest word."""
    task = LanguageModeling.load(evidence.language_model)
    rows = [row[evidence.task.codec.inputs[0]].split() for row in evidence.rows]
    # The last of each row's texts is the whole of it.
    texts = [{"text": " ".join(row[:i] + row[i + 1 :])} for row in rows for i in range(len(row) + 1)]
    losses = mean_losses(task.learner, task.learner.init(jax.random.key(0)), task.codec.encode(texts))
    each = np.split(losses, np.cumsum([len(row) + 1 for row in rows])[:-1])
    return np.array([own[-1] - own.min() for own in each])


BASELINES: dict[str, Defense] = {"counting": counting, "label-quality": label_quality, "onion": onion}
