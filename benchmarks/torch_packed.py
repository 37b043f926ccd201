"""Our algorithm in PyTorch: packed batches, a last layer for first tokens only, all poison rows in one step,
and a JVP for each candidate."""

from typing import Any, NamedTuple

import jax
import numpy as np
import torch
from torch.nn import functional

from poison_jax.models.spec import Spec
from poison_jax.tasks.batches import Batch
from poison_jax.tasks.weights import Params

type Weights = dict[str, Any]
type Packed = tuple[Any, ...]


def weights_of(params: Params, device: torch.device) -> Weights:
    return {name: torch.tensor(np.asarray(weight), device=device) for name, weight in params.items()}


def packed(batch: Batch, device: torch.device) -> Packed:
    indices = (
        torch.tensor(x, device=device).long() for x in jax.tree.leaves((batch.sequences, batch.labels))
    )
    return *indices, torch.tensor(batch.present, device=device)


class PackedClassifier(NamedTuple):
    spec: Spec
    rate: float

    def losses(self, w: Weights, batch: Packed, offset: Any = 0) -> Any:
        spec, (tokens, positions, owners, starts, labels, present) = self.spec, batch

        def dense(x: Any, name: str) -> Any:
            return functional.linear(x, w[f"{name}.kernel"].T, w[f"{name}.bias"])

        def norm(x: Any, name: str) -> Any:
            return functional.layer_norm(x, x.shape[-1:], w[f"{name}.scale"], w[f"{name}.bias"], spec.epsilon)

        def heads(x: Any) -> Any:
            return x.unflatten(-1, (spec.heads, -1)).transpose(1, 2)

        x = functional.embedding(tokens, w["tokens.embedding"]) + offset
        x = x + functional.embedding(positions + spec.first_position, w["positions.embedding"])
        x = norm(x + w["segments.embedding"][0] if spec.segments else x, "embedding_norm")
        for depth in range(spec.depth):
            layer = f"layers.{depth}"
            keys, values = (dense(x, f"{layer}.attention.{part}") for part in ("key", "value"))
            # The fused attention kernels have no JVP and no second derivative.
            queries = heads(dense(x, f"{layer}.attention.query")) * (spec.width // spec.heads) ** -0.5
            logits = (queries @ heads(keys).mT).masked_fill(
                owners[:, None, :, None] != owners[:, None, None], -1e30
            )
            mixed = (logits.softmax(-1) @ heads(values)).transpose(1, 2).flatten(2)
            if depth == spec.depth - 1:
                x, mixed = (each[starts[:, 0], starts[:, 1], None] for each in (x, mixed))
            x = norm(x + dense(mixed, f"{layer}.attention.output"), f"{layer}.attention_norm")
            hidden = functional.gelu(dense(x, f"{layer}.feed_forward.expand"))
            x = norm(x + dense(hidden, f"{layer}.feed_forward.contract"), f"{layer}.feed_forward_norm")
        pooled = getattr(torch, spec.pooler_activation)(dense(x[:, 0], "pooler"))
        return functional.cross_entropy(dense(pooled, "head"), labels, reduction="none") * present

    def _stepped(self, w: Weights, clean: Packed, poison: Packed, offset: Any = 0) -> Weights:
        def loss(w: Weights) -> Any:
            total = self.losses(w, poison, offset).sum() + self.losses(w, clean).sum()
            return total / (poison[-1].sum() + clean[-1].sum())

        return {name: torch.add(w[name], g, alpha=-self.rate) for name, g in torch.func.grad(loss)(w).items()}

    def mean(self, w: Weights, batch: Packed) -> Any:
        return self.losses(w, batch).sum() / batch[-1].sum()

    def direction(self, w: Weights, clean: Packed, poison: Packed, adversarial: Packed) -> Weights:
        return torch.func.grad(self.mean)(self._stepped(w, clean, poison), adversarial)

    def meta_gradient(self, w: Weights, clean: Packed, poison: Packed, adversarial: Packed) -> Any:
        zeros = poison[-1].new_zeros(*poison[0].shape, self.spec.width)
        return torch.func.grad(lambda x: self.mean(self._stepped(w, clean, poison, x), adversarial))(zeros)

    def alignment(self, w: Weights, direction: Weights, batch: Packed) -> Any:
        return torch.func.jvp(lambda w: self.losses(w, batch), (w,), (direction,))[1]
