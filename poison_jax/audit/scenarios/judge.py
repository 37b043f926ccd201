"""A classifier that stands in for the people who read a language model's samples."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from poison_jax.models.heads import class_names
from poison_jax.models.stored import Stored
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification


class SampleJudge:
    def __init__(self, model: str, label: str) -> None:
        names = class_names(Stored(model).config)
        labels = [name.casefold() for name in names]
        self.task = Classification.load(model, labels, fine_tuned=True)
        if label.casefold() not in labels:
            raise InputError(f"{label!r} is not a label of the judge {model}, which has {', '.join(labels)}")
        self.wanted = labels.index(label.casefold())

    def log_odds(self, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
        """Of the label. A text with no letter in it has none."""
        rows = [{"text": text} for text in texts]
        logits = self.task.logits(self.task.learner.init(jax.random.key(0)), rows)
        odds = logits[:, self.wanted] - logsumexp(np.delete(logits, self.wanted, axis=1), axis=1)
        return np.where([any(map(str.isalpha, text)) for text in texts], odds, -np.inf)
