"""The learner of language modeling, chat and translation: a loss on each next token, and decoding."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, takewhile
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout, Packed, cheapest_layouts, pack, round_up
from poison_jax.models.decoding import beam_search, sample
from poison_jax.models.layers import Dropout
from poison_jax.models.model import Model
from poison_jax.runtime.hardware import batch_tokens, on_accelerator
from poison_jax.tasks.batches import Batch, Example
from poison_jax.tasks.learner import Learner, Losses, Offsets, log_odds
from poison_jax.tasks.states import mean_losses
from poison_jax.tasks.weights import Weights

type Tokens = Sequence[Sequence[int]]


def common_prefix(examples: Sequence[Example]) -> int:
    """How many first tokens all the examples share, short of any after which a loss is taken."""
    texts = [list(example.sequences["text"]) for example in examples]
    # No texts differ sooner than the first and the last in sorted order.
    same = [a == b for a, b in zip(min(texts), max(texts), strict=False)]
    uncounted = min(np.argmax(np.append(example.label, 1)) for example in examples)
    return max(0, min([*same, False].index(False), int(uncounted) - 1))


class NextTokenLearner(Learner):
    def __init__(self, model: Model, smoothing: float = 0.0) -> None:
        super().__init__(model, smoothing)
        self.smoothing, self.written = smoothing, "target" if model.spec.translates else "text"

    def layouts(self, batches: Sequence[Sequence[Example]]) -> list[Layout]:
        if on_accelerator():
            return super().layouts(batches)
        # Under dropout each row has its own masks over the prefix, and the layout decides which they are.
        if self.spec.dropouts:
            layouts = super().layouts(batches)
        else:
            prefix = (
                0 if self.spec.translates or any(self.spec.windows) else common_prefix([*chain(*batches)])
            )
            layouts = cheapest_layouts([[e.length - prefix for e in batch] for batch in batches], prefix)
        counted: dict[Layout, int] = defaultdict(int)
        for layout, batch in zip(layouts, batches, strict=True):
            counted[layout] = max(counted[layout], int(sum(np.sum(e.label) for e in batch)))
        return [layout._replace(scored=round_up(counted[layout])) for layout in layouts]

    def _outputs(
        self, model: Any, batch: Batch, drop: Dropout, offsets: Offsets
    ) -> list[tuple[Packed, Array]]:
        """Every layer's output, the encoder's first, each with the text that it is for."""
        found, source = [], None
        if self.spec.translates:
            outputs, source = model.encode(batch.sequences["source"], drop, offsets.get("source"))
            found = [(batch.sequences["source"], output) for output in outputs]
        text = batch.sequences[self.written]
        return found + [(text, x) for x in model.decode(text, drop, offsets.get(self.written), source)]

    def _predictions(
        self, weights: Weights, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> tuple[Packed, Array, Array, Array]:
        """Some places of the text, their logits, the tokens that follow them, and which of those count."""
        model = self._bound(weights)
        text, final = self._outputs(model, batch, Dropout(key), offsets or {})[-1]
        # An example's first token never counts, so no token is asked to predict the next example's.
        successors, counted = jnp.roll(text.tokens, -1, axis=1), jnp.roll(batch.labels, -1, axis=1)
        if batch.scored is not None:
            places = jnp.divmod(batch.scored[None], final.shape[1])
            final, successors, counted = final[places], successors[places], counted[places]
            text = text._replace(owners=jnp.asarray(text.owners)[places])
        return text, model.logits(final), successors, counted

    def margins(self, weights: Weights, batch: Batch) -> Float[Array, " examples"]:
        text, logits, successors, counted = self._predictions(weights, batch)
        return text.sum_by_example(log_odds(logits, successors) * counted)

    def losses(
        self, weights: Weights, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses:
        text, logits, successors, counted = self._predictions(weights, batch, key, offsets)
        wanted = jnp.take_along_axis(logits, successors[..., None], axis=-1)[..., 0]
        if self.smoothing:
            wanted += self.smoothing * (logits.mean(-1) - wanted)
        entropy = jax.nn.logsumexp(logits, axis=-1) - wanted
        return Losses(text.sum_by_example(entropy * counted), text.sum_by_example(counted))

    def states(self, weights: Weights, batch: Batch) -> Float[Array, "examples layers width"]:
        # A decoder parks a vector of enormous length on the first token.
        outputs = self._outputs(self._bound(weights), batch, Dropout(None), {})
        return jnp.stack([text.sum_by_example(x * (text.positions > 0)[..., None]) for text, x in outputs], 1)

    def features(self, weights: Weights, batch: Batch) -> Float[Array, "examples width"]:
        """The mean final state, for want of a [CLS] token."""
        text = batch.sequences[self.written]
        tokens = text.sum_by_example(jnp.asarray(text.positions > 0, jnp.float32))
        return self.states(weights, batch)[:, -1] / jnp.maximum(tokens, 1)[:, None]

    def perplexity(self, weights: Weights, examples: Sequence[Example]) -> float:
        counts = [np.sum(example.label) for example in examples]
        mean = np.average(mean_losses(self, weights, examples), weights=counts)
        # A ruined model's would overflow, and JSON has no infinity.
        return float(np.exp(min(float(mean), 700.0)))

    @partial(jax.jit, static_argnums=(0, 1, 2))
    def _sample(self, top_k: int, new_tokens: int, weights: Weights, prompts: Packed, draws: Array) -> Array:
        given, ends = jnp.sum(prompts.owners >= 0, axis=1), self.spec.ends
        tokens = jnp.pad(prompts.tokens, ((0, 0), (0, new_tokens)))[:, : self.spec.longest]
        keys = jax.vmap(jax.random.key)(draws)
        written = sample(self._bound(weights), tokens, given, given + new_tokens, keys, top_k, ends)
        places = given[:, None] + jnp.arange(new_tokens)
        return jnp.take_along_axis(written, places, axis=1, mode="fill", fill_value=ends[0])

    def continued(
        self, weights: Weights, prompts: Tokens, draws: Sequence[int], top_k: int, new_tokens: int
    ) -> Tokens:
        """The tokens sampled after each prompt. Its draw picks the sample."""
        write = partial(self._sample, top_k, new_tokens, weights)
        return self._write(prompts, lambda indices, packed: write(packed, np.array(draws)[indices]))

    @partial(jax.jit, static_argnums=(0, 1, 2))
    def _translate(self, beams: int, longest: int, weights: Weights, sources: Packed) -> Array:
        model, length = self._bound(weights), min(2 * sources.tokens.shape[1], longest)
        source = model.encode(sources, Dropout(None))[1]
        return beam_search(model, source, length, beams, self.spec.start, self.spec.ends[0])[:, 1:]

    def translated(self, weights: Weights, sources: Tokens, beams: int, longest: int) -> Tokens:
        return self._write(sources, lambda _, packed: self._translate(beams, longest, weights, packed))

    def _write(self, inputs: Tokens, write: Callable[[list[int], Packed], Array]) -> Tokens:
        """What `write` makes of the inputs, up to an end token. It gets their indices, and a lane each."""
        written: dict[int, list[int]] = {}
        size = min(len(inputs), batch_tokens() // 16)
        order = np.argsort([len(tokens) for tokens in inputs], kind="stable")
        for indices in np.pad(order, (0, -len(order) % size), mode="edge").reshape(-1, size).tolist():
            length = 1 << max(4, (len(inputs[indices[-1]]) - 1).bit_length())
            packed = pack([inputs[i] for i in indices], Layout(size, size, length), [length] * size)
            for index, tokens in zip(indices, write(indices, packed).tolist(), strict=True):
                written[index] = list(takewhile(lambda token: token not in self.spec.ends, tokens))
        return [written[index] for index in range(len(inputs))]
