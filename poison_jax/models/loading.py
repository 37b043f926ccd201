"""From a Hugging Face name or a folder to a `Model`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import numpy as np

from poison_jax.data.rows import Label
from poison_jax.models import checkpoint
from poison_jax.models.family import Kind, Tensors
from poison_jax.models.heads import class_names, head_order, label_key, other_kind, with_absent
from poison_jax.models.model import HEAD_PARTS, Model
from poison_jax.models.spec import Spec
from poison_jax.models.stored import Stored
from poison_jax.runtime.errors import InputError

HEADS = 4


def _filled(model: Model, weights: Tensors, lora: int | None) -> Model:
    """The model with these weights, among which only whole parts of a head may be absent."""
    new = tuple(part for part in HEAD_PARTS if not any(name.startswith(part) for name in weights))
    wanted = {name: shape for name, shape in model.shapes.items() if not name.startswith(new)}
    checkpoint.check_complete(weights, wanted, str(model.source))
    return replace(model, spec=replace(model.spec, lora=lora or 0), pretrained=weights)


def load_classifier(
    name: str,
    labels: Sequence[Label],
    *,
    label_names: Mapping[str, int] = MappingProxyType({}),
    dropout: float | None = None,
    lora: int | None = None,
    fine_tuned: bool = False,
    tokenizer: str | None = None,
    head_labels: Sequence[str] = (),
) -> Model:
    """`dropout` replaces every rate that the model uses.

    Its head is kept if it is for these labels, by their own names or the file's `label_names`.
    Otherwise the head is new, which is an error for a model that must be `fine_tuned`. Such a model keeps
    any further classes that it has, and `head_labels` replace the names of its outputs.
    """
    stored = Stored(name, tokenizer)
    model, config, tensors = stored.model("encoder", dropout), stored.config, stored.tensors()
    model = replace(model, spec=replace(model.spec, classes=len(labels)))
    weights = model.family.load(tensors, model.shapes)
    kind = other_kind(config, weights, tensors)
    if fine_tuned and kind:
        raise InputError(f"{name} has no classifier that gives a text one label: it is {kind}")
    classes = 0 if kind else weights["head.kernel"].shape[-1]
    if head_labels:
        if len(set(map(label_key, head_labels))) != classes or len(head_labels) != classes:
            raise InputError(
                f"{name} has {classes} outputs, so --head-labels needs {classes} different labels"
            )
        config = {**config, "id2label": dict(enumerate(head_labels))}
    every, order = list(labels), head_order(config, classes, labels, label_names)
    if fine_tuned and (meant := with_absent(config, classes, labels, label_names)):
        every += [label for label in meant if label not in labels]
        order = [meant.index(label) for label in every]
    if fine_tuned and order is None:
        raise InputError(
            f"{name} has no classifier for the labels {', '.join(map(str, labels))}: its outputs are named"
            f" {', '.join(class_names(config, classes))}. Give their labels in turn as --head-labels,"
            " or as the id2label of its config.json"
        )
    model = replace(model, spec=replace(model.spec, classes=len(every)), labels=tuple(every))
    head = {part: weights.pop(part) for part in ("head.kernel", "head.bias") if part in weights}
    return _filled(model, weights | {part: w[..., order] for part, w in head.items() if order}, lora)


def _load_generator(
    kind: Kind,
    name: str,
    *,
    dropout: float | None = None,
    lora: int | None = None,
    fine_tuned: bool = False,
    tokenizer: str | None = None,
) -> Model:
    """A `fine_tuned` one may not have the head of another task."""
    stored = Stored(name, tokenizer)
    model, ends = stored.model(kind, dropout), stored.ends()
    for other in stored.config.get("architectures") or []:
        if fine_tuned and re.search("For(?!CausalLM|ConditionalGeneration)", other):
            raise InputError(f"{name} is not a language model: it is a {other}")
    ends = tuple(end for end in ends if end in range(model.spec.vocabulary))
    if not ends:
        raise InputError(f"the config.json of {name} names no eos_token_id that the model has")
    tensors, tied = stored.tensors(), model.spec.tied
    table, output = map(model.family.stored_name, ("tokens.embedding", "output.kernel"))
    # As in transformers, either of two tied weights may be the stored one, and two that differ are not tied.
    if (
        tied
        and output in tensors
        and (tied := np.array_equal(tensors.get(table, tensors[output]), tensors[output]))
    ):
        tensors[table] = tensors.pop(output)
    model = replace(model, spec=replace(model.spec, ends=ends, tied=tied))
    return _filled(model, model.family.load(tensors, model.shapes), lora)


load_decoder = partial(_load_generator, "decoder")
load_encoder_decoder = partial(_load_generator, "encoder-decoder")


def new_encoder_decoder(
    vocabulary: int, width: int, depth: int, hidden: int, positions: int, dropout: float
) -> Model:
    """To train from scratch. Token 0 starts a text and ends it."""
    spec = Spec(
        vocabulary=vocabulary,
        width=width,
        depth=depth,
        encoder_depth=depth,
        heads=HEADS,
        key_heads=HEADS,
        head_width=width // HEADS,
        hidden=hidden,
        longest=positions,
        positions=positions,
        embedding_scale=width**0.5,
        activation="relu",
        norm_first=True,
        epsilon=1e-5,
        ends=(0,),
        dropout=dropout,
        embedding_dropout=dropout,
        attention_output_dropout=dropout,
    )
    return Model(spec)
