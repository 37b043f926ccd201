"""The one Transformer layer, and a stack of them. Encoders and decoders differ in what a token sees."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Int

from poison_jax.data.packing import NO_EXAMPLE, Packed
from poison_jax.models import positions
from poison_jax.models.attention import Attention, Projected, States, View
from poison_jax.models.layers import Dropout, FeedForward, Norm, Table
from poison_jax.models.spec import Spec

type Indices = Int[Array | np.ndarray, "lanes length"]


class Source(NamedTuple):
    """An encoded source, as each layer of the decoder attends to it."""

    projected: list[Projected]
    owners: Indices


class Past(NamedTuple):
    """Each layer's keys and values of a whole lane, and the columns in it of the tokens now read."""

    cache: list[Projected]
    columns: Indices


def _same_owner(asking: Indices, answering: Indices) -> Array:
    return jnp.asarray(asking[:, :, None] == answering[:, None, :])


class Layer(nnx.Module):
    def __init__(self, spec: Spec, index: int, crosses: bool) -> None:
        self.spec = spec
        already_normal = index == 0 and spec.embedding_norm and spec.norm_first
        self.attention, self.attention_norm = Attention(spec), None if already_normal else Norm(spec)
        if crosses:
            self.cross, self.cross_norm = Attention(spec), Norm(spec)
        self.feed_forward, self.feed_forward_norm = FeedForward(spec), Norm(spec)

    def _before(self, norm: Norm | None, x: States) -> States:
        return norm(x) if norm and self.spec.norm_first else x

    def _after(self, norm: Norm | None, x: States) -> States:
        return norm(x) if norm and not self.spec.norm_first else x

    def __call__(
        self,
        x: States,
        view: View,
        drop: Dropout,
        source: tuple[Projected, View] | None,
        past: tuple[Projected, Indices] | None,
        only: Int[Array, "examples 2"] | None,
    ) -> tuple[States, Projected]:
        """Transforms every token, or `only` those at the given lanes and columns."""
        rate, norm = self.spec.attention_output_dropout, self.attention_norm
        queries, seen = self.attention.project(self._before(norm, x), view.rotation)
        if past:
            places = np.arange(len(x))[:, None], past[1]
            seen = jax.tree.map(lambda old, new: old.at[places].set(new), past[0], seen)
        if shared := view.visible.shape[2] - seen[0].shape[1]:
            seen = jax.tree.map(lambda own: jnp.hstack([own[:1, :shared].repeat(len(own), 0), own]), seen)
        mixed = self.attention(queries, seen, view, drop)
        if only is not None:
            # Choosing before the attention would take a copy of its lane's keys for each example.
            x, mixed = (each[only[:, 0], only[:, 1], None] for each in (x, mixed))
        x = self._after(norm, x + drop(self.attention.output(mixed), rate))
        if source:
            queries = self.cross.split(self.cross.query(self._before(self.cross_norm, x)))
            x = self._after(
                self.cross_norm, x + drop(self.cross.output(self.cross(queries, *source, drop)), rate)
            )
        added = self.feed_forward(self._before(self.feed_forward_norm, x), drop)
        return self._after(self.feed_forward_norm, x + drop(added, self.spec.dropout)), seen


@jax.jit
def _through(layer: Layer, x: States, view: View, key: Array | None, *rest: Any) -> tuple[States, Projected]:
    """All layers of one shape share a trace, and its derivatives."""
    return layer(x, view, Dropout(key), *rest)


class Stack(nnx.Module):
    def __init__(self, spec: Spec, depth: int, causal: bool) -> None:
        self.spec, self.causal = spec, causal
        self.positions = Table(spec.positions, spec.width) if spec.positions else None
        self.segments = Table(spec.segments, spec.width) if spec.segments else None
        self.distances = Table(spec.buckets, spec.heads) if spec.buckets else None
        self.embedding_norm = Norm(spec) if spec.embedding_norm else None
        self.layers = nnx.List([Layer(spec, index, causal and spec.translates) for index in range(depth)])
        self.final_norm = Norm(spec) if spec.norm_first else None

    def _embed(self, tokens: Table, text: Packed, offset: States | None) -> States:
        x = tokens(text.tokens)
        if self.spec.padding is not None:
            x = jnp.where(text.tokens[..., None] == self.spec.padding, jax.lax.stop_gradient(x), x)
        x = self.spec.embedding_scale * (x if offset is None else x + offset)
        if self.positions:
            x += self.positions(text.positions + self.spec.first_position)
        if self.segments:
            single = text.segments is None or self.spec.segments == 1
            x += self.segments.embedding[0] if single else self.segments(jnp.asarray(text.segments))
        return self.embedding_norm(x) if self.embedding_norm else x

    def _view(self, text: Packed, past: Past | None, window: int) -> View:
        """An example's tokens are adjacent, so their columns give their distances in every lane at once."""
        spec, length = self.spec, (past.cache[0][0] if past else text.tokens).shape[1]
        ahead = jnp.arange(length) - (past.columns if past else jnp.arange(length)[None])[..., None]
        visible = ahead <= 0 if past else _same_owner(text.owners, text.owners)
        if self.causal:
            visible &= ahead <= 0
        if window:
            visible &= abs(ahead) < window
        if text.prefix is not None:
            owned = (text.owners != NO_EXAMPLE)[..., None]
            visible = jnp.concatenate([owned.repeat(len(text.prefix), 2), visible], 2)
        bias, speeds = None, spec.window_rotary if window else spec.rotary
        if self.distances:
            every = positions.buckets(
                np.arange(-length, length), spec.buckets, spec.bucket_distance, self.causal
            )
            bias = self.distances(every)[ahead + length]
        return View(visible, bias, positions.rotation(text.positions, speeds) if speeds else None)

    def run(
        self,
        tokens: Table,
        text: Packed,
        drop: Dropout,
        offset: States | None = None,
        source: Source | None = None,
        past: Past | None = None,
        only: Int[Array, "examples 2"] | None = None,
    ) -> tuple[list[States], list[Projected]]:
        """Each layer's output, and its keys and values. `offset` is added to the token embeddings, and
        `only` are the lanes and columns that the last layer is wanted for."""
        x = drop(self._embed(tokens, text, offset), self.spec.embedding_dropout)
        windows = self.spec.windows or (0,) * len(self.layers)
        views = {window: self._view(text, past, window) for window in set(windows)}
        across = View(_same_owner(text.owners, source.owners)) if source else None
        outputs, cache = [], []
        for index, layer in enumerate(self.layers):
            crossed = (source.projected[index], across) if source and across else None
            last = index == len(self.layers) - 1
            own = (past.cache[index], past.columns) if past else None
            view, wanted = views[windows[index]], only if last else None
            x, projected = _through(layer, x, view, drop.next_key(), crossed, own, wanted)
            outputs.append(
                drop(self.final_norm(x), self.spec.final_dropout) if last and self.final_norm else x
            )
            cache.append(projected)
        return outputs, cache
