"""Whether a checkpoint's own head classifies whole texts, and which of its outputs is which label."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from poison_jax.data.rows import Label

_KINDS = {
    "TokenClassification": "a token classifier",
    "QuestionAnswering": "a question-answering model",
    "MultipleChoice": "a multiple-choice model",
    "MultiLabel|multi_label": "a multi-label classifier",
    "regression": "a regression model",
}
# Early releases of transformers left the pretrained model's class in a classifier's config.
_PLAIN = re.compile(r"(ForSequenceClassification|ForMaskedLM|ForPreTraining|(bert|berta|mpnet)Model)$", re.I)


def other_kind(
    config: Mapping[str, Any], weights: Mapping[str, np.ndarray], stored: Collection[str]
) -> str | None:
    """What the checkpoint is, unless it gives each text one of several classes.

    `weights` have our names, and `stored` are the checkpoint's own.
    """
    classes = config.get("architectures") or []
    for pattern, kind in _KINDS.items():
        if re.search(pattern, f"{classes} {config.get('problem_type')}"):
            return kind
    if own := [name for name in classes if not _PLAIN.search(name)]:
        return f"a {own[0]}"
    if "pooler.kernel" not in weights and "classifier.weight" in stored:
        return "saved without its pooler" if "Sequence" in str(classes) else _KINDS["TokenClassification"]
    if "head.kernel" not in weights:
        return "an encoder alone"
    return _KINDS["regression"] if weights["head.kernel"].shape[-1] == 1 else None


def class_names(config: Mapping[str, Any], classes: int | None = None) -> list[str]:
    """The name of each output in turn. As in transformers, there are two unless something says more."""
    named = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
    unnamed = [f"LABEL_{index}" for index in range(len(named) or classes or config.get("num_labels", 2))]
    return [named.get(index, name) for index, name in enumerate(unnamed)]


def label_key(name: Label) -> str:
    """The same for each spelling of a label. LABEL_3 is how transformers writes 3."""
    return re.sub(r"^(?:label_|\+)?(-?\d+)(?:\.0*)?$", r"\1", str(name).strip().casefold())


def with_absent(
    config: Mapping[str, Any], classes: int, labels: Sequence[Label], label_names: Mapping[str, int]
) -> list[Label] | None:
    """The label of each output, if the head has more than these and its names say clearly which they are."""
    written, own = class_names(config, classes), {label_key(label): label for label in labels}
    unnamed, numbers = written[0] == "LABEL_0", all(isinstance(label, int) for label in labels)
    # Labels that lack a 0 might count from 1.
    if classes <= len(labels) or len(written) != classes or (unnamed and "0" not in own):
        return None
    absent = [int(label_key(name)) if numbers and label_key(name).isdecimal() else name for name in written]
    named = {} if unnamed else {label_key(name): y for name, y in label_names.items()}
    for known in (named, own):
        meant = [known.get(label_key(name), other) for name, other in zip(written, absent, strict=True)]
        if known and set(labels) <= set(meant) and len(set(meant)) == classes:
            return meant
    return None


def head_order(
    config: Mapping[str, Any], classes: int, labels: Sequence[Label], label_names: Mapping[str, int]
) -> list[int] | None:
    """Which of a head's outputs each label is, or None if the head is for other labels.

    Names decide. Failing that, the labels 0, 1, ... are the outputs in turn, unless a name says otherwise.
    """
    if classes != len(labels):
        return None
    written = class_names(config, classes)
    if len(written) != classes:
        return None
    # The file's names come first, since they may be numerals in another order than their labels.
    named = {} if written[0] == "LABEL_0" else {label_key(name): y for name, y in label_names.items()}
    own = {label_key(label): label for label in labels}
    for known in (named, own):
        meant = [known.get(label_key(name)) for name in written]
        if set(meant) == set(labels):
            return [meant.index(label) for label in labels]
    in_turn = [own.get(str(index)) for index in range(classes)]
    known = own | named
    agree = all(
        known.get(label_key(name), label) == label for name, label in zip(written, in_turn, strict=True)
    )
    return [in_turn.index(label) for label in labels] if agree and None not in in_turn else None
