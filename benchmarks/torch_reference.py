"""The paper's procedure, written plainly in PyTorch. The tests hold our gradients against it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.func import functional_call
from transformers import AutoModelForSequenceClassification

from poison_jax.tasks.batches import Example


def load(name: str, classes: int, attention: str = "eager", **config: Any) -> Any:
    """Only "eager" attention has a second derivative."""
    return AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=classes, attn_implementation=attention, **config
    ).eval()


def padded(model: Any, examples: Sequence[Example]) -> dict[str, Any]:
    """A batch padded to its longest row."""
    tokens = [torch.tensor(example.sequences["text"]) for example in examples]
    pad = torch.nn.utils.rnn.pad_sequence
    batch = {
        "input_ids": pad(tokens, batch_first=True, padding_value=model.config.pad_token_id),
        "attention_mask": pad([torch.ones_like(row) for row in tokens], batch_first=True),
        "labels": torch.tensor([example.label for example in examples]),
    }
    return {name: tensor.to(model.device) for name, tensor in batch.items()}


def _stepped_loss(model: Any, loss: Any, adversarial: dict[str, Any], rate: float, second_order: bool) -> Any:
    weights = dict(model.named_parameters())
    gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=second_order)
    with torch.set_grad_enabled(second_order):
        stepped = {
            name: torch.add(w, g, alpha=-rate)
            for (name, w), g in zip(weights.items(), gradients, strict=True)
        }
        return functional_call(model, stepped, kwargs=adversarial).loss


def unrolled_loss(model: Any, training: dict[str, Any], adversarial: dict[str, Any], rate: float) -> float:
    """One candidate's score: a step of SGD on the batch that holds it, then the adversary's loss."""
    return float(_stepped_loss(model, model(**training).loss, adversarial, rate, second_order=False))


def meta_gradient(model: Any, training: dict[str, Any], adversarial: dict[str, Any], rate: float) -> Any:
    """The gradient of that loss at every token embedding of the training batch."""
    looked_up: list[Any] = []
    hook = model.get_input_embeddings().register_forward_hook(lambda _, __, out: looked_up.append(out))
    loss = model(**training).loss
    hook.remove()
    stepped = _stepped_loss(model, loss, adversarial, rate, second_order=True)
    return torch.autograd.grad(stepped, looked_up)[0].cpu().numpy()
