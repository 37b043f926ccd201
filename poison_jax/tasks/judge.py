"""A classifier that stands in for the people who read a language model's samples."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from poison_jax.errors import InputError
from poison_jax.models import checkpoint
from poison_jax.tasks.classification import Classification


class Judge:
    def __init__(self, model: str, label: str) -> None:
        named = checkpoint.read_json(checkpoint.locate(model) / "config.json").get("id2label", {})
        labels = [str(name).casefold() for name in named.values()]
        if label.casefold() not in labels:
            raise InputError(f"{label!r} is not a label of the judge {model}, which has {', '.join(labels)}")
        self.task, self.wanted = Classification.load(model, labels), labels.index(label.casefold())
        if "head.kernel" not in self.task.pretrained:
            raise InputError(f"the judge {model} has no trained classifier")

    def log_odds(self, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
        """Of the label. A text with no letter in it has none."""
        rows = [{"text": text, "label": self.task.labels[0]} for text in texts]
        logits = self.task.logits(self.task.init(jax.random.key(0)), rows)
        odds = logits[:, self.wanted] - logsumexp(np.delete(logits, self.wanted, axis=1), axis=1)
        return np.where([any(map(str.isalpha, text)) for text in texts], odds, -np.inf)
