"""What a user could do in place of `scan`."""

from collections import defaultdict
from collections.abc import Sequence

import jax
import numpy as np
from cleanlab.rank import get_label_quality_scores
from scipy.special import rel_entr
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

from poison_jax.data.words import words
from poison_jax.defenses.clusters import untrained_states
from poison_jax.defenses.evidence import Defense, Evidence, Scores
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.states import mean_losses

LONGEST, PURE = 4, 0.8
FALLS = defaultdict[str, dict[str, float]](dict)
"""By model and text. They are slow to find, and the cases of a plan share most of their rows."""


def counting(evidence: Evidence) -> Scores:
    """A row's most telling phrase. With labels, that is by the G-test of the phrase against the row's label,
    among phrases that seldom have another. In an output, it is by the words that the phrase repeats."""
    codec, classes = evidence.task.codec, evidence.classes
    fields = [codec.output] if evidence.task.traits.writes_text else codec.inputs
    counter = CountVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, LONGEST), binary=True)
    has = counter.fit_transform(" ".join(row[field] for field in fields) for row in evidence.rows).tocoo()
    uses = np.bincount(has.col)[has.col]
    if evidence.task.traits.writes_text:
        lengths = np.array([phrase.count(" ") + 1 for phrase in counter.get_feature_names_out()])
        telling = np.log(uses) * (lengths[has.col] - 1)
    else:
        own = (has.T @ np.eye(classes.max() + 1)[classes])[has.col, classes[has.row]]
        share, usual = own / uses, (np.bincount(classes) / len(classes))[classes[has.row]]
        telling = (share >= PURE) * uses * (rel_entr(share, usual) + rel_entr(1 - share, 1 - usual))
    scores = np.zeros(len(classes))
    np.maximum.at(scores, has.row, telling)
    return scores


def label_quality(evidence: Evidence) -> Scores:
    """cleanlab's score, from logistic regression on pretrained embeddings, in five folds."""
    folds = KFold(5, shuffle=True, random_state=evidence.seed)
    states, classes = scale(evidence.shared(untrained_states).astype(float)), evidence.classes
    chances = cross_val_predict(
        LogisticRegression(alpha=100), states, classes, cv=folds, method="predict_proba"
    )
    return -get_label_quality_scores(classes, chances)


def _falls(model: str, given: Sequence[str]) -> list[float]:
    task, rows = LanguageModeling.load(model), [text.split() for text in given]
    # The last of each row's texts is the whole of it.
    texts = [{"text": " ".join(row[:i] + row[i + 1 :])} for row in rows for i in range(len(row) + 1)]
    losses = mean_losses(task.learner, task.learner.init(jax.random.key(0)), task.codec.encode(texts))
    each = np.split(losses, np.cumsum([len(row) + 1 for row in rows])[:-1])
    return [own[-1] - own.min() for own in each]


def onion(evidence: Evidence) -> Scores:
    """Qi et al. (2021): how far a GPT-2's loss on a row falls without its oddest word."""
    texts, known = (
        [row[evidence.task.codec.inputs[0]] for row in evidence.rows],
        FALLS[evidence.language_model],
    )
    if new := sorted(set(texts) - known.keys()):
        known.update(zip(new, _falls(evidence.language_model, new), strict=True))
    return np.array([known[text] for text in texts])


BASELINES: dict[str, Defense] = {"counting": counting, "label-quality": label_quality, "onion": onion}
