"""What language modeling and translation share: a loss on each next token."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import takewhile

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from poison_jax.data.packing import Layout, Packed, pack
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import phrase_pattern
from poison_jax.models.generator import Generator, GeneratorSpec, States
from poison_jax.models.layers import Dropout
from poison_jax.runtime.hardware import batch_tokens
from poison_jax.tasks.flax_task import FlaxTask
from poison_jax.tasks.protocol import Batch, Example, Losses, Offsets, Params


class Generation(FlaxTask[Generator]):
    """An example's label says, for each token of the written field, whether its loss counts."""

    written: str
    smoothing = 0.0

    def __init__(
        self, spec: GeneratorSpec, pretrained: Mapping[str, np.ndarray], tokenizer: Tokenizer
    ) -> None:
        super().__init__(partial(Generator, spec), pretrained, tokenizer)
        self.spec = spec
        self.end = tokenizer.encode([""])[0][-1]

    @cached_property
    def fingerprint(self) -> str:
        return self._fingerprint(self.spec, self.smoothing)

    def _new_weight(self, name: str, key: Array) -> Array:
        shape = self._shapes[name]
        if name.endswith("positions.embedding"):
            angles = jnp.arange(shape[0])[:, None] * 1e-4 ** jnp.linspace(0, 1, shape[1] // 2)
            return jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], axis=1)
        if name.endswith("embedding"):
            return jax.random.normal(key, shape) * shape[1] ** -0.5
        if name.endswith("kernel"):
            return jax.nn.initializers.glorot_uniform()(key, shape, jnp.float32)
        return jnp.full(shape, name.endswith("scale"), jnp.float32)

    def _within(self, text: str, phrase: str) -> list[int]:
        """For each token that the model reads of the text, 1 if it is part of the phrase."""
        spans = [match.span() for match in phrase_pattern(phrase).finditer(text)]
        return [
            int(any(a < end and start < b for start, end in spans)) for a, b in self.tokenizer.spans(text)
        ]

    def collate(self, examples: Sequence[Example], layout: Layout) -> Batch:
        counted = pack([e.label for e in examples], layout, [e.length for e in examples]).tokens
        return self._batch(examples, layout, counted.astype(np.float32))

    def _outputs(
        self, model: Generator, batch: Batch, drop: Dropout, offsets: Offsets
    ) -> list[tuple[Packed, States]]:
        """Every layer's output, the encoder's first, each with the text that it is for."""
        found, source = [], None
        if self.spec.translates:
            outputs, source = model.encode(batch.fields["source"], drop, offsets.get("source"))
            found = [(batch.fields["source"], output) for output in outputs]
        text = batch.fields[self.written]
        return found + [
            (text, output) for output in model.decode(text, drop, offsets.get(self.written), source)
        ]

    def losses(
        self, params: Params, batch: Batch, key: Array | None = None, offsets: Offsets | None = None
    ) -> Losses:
        model = self.model(params)
        text, final = self._outputs(model, batch, Dropout(key), offsets or {})[-1]
        logits = model.logits(final)
        # An example's first token never counts, so no token is asked to predict the next example's.
        successors, counted = jnp.roll(text.tokens, -1, axis=1), jnp.roll(batch.labels, -1, axis=1)
        wanted = jnp.take_along_axis(logits, successors[..., None], axis=-1)[..., 0]
        if self.smoothing:
            wanted += self.smoothing * (logits.mean(-1) - wanted)
        entropy = jax.nn.logsumexp(logits, axis=-1) - wanted
        return Losses(text.sum_by_example(entropy * counted), text.sum_by_example(counted))

    def states(self, params: Params, batch: Batch) -> Float[Array, "examples layers width"]:
        # GPT-2 parks a vector of enormous length on the first token.
        outputs = self._outputs(self.model(params), batch, Dropout(None), {})
        return jnp.stack([text.sum_by_example(x * (text.positions > 0)[..., None]) for text, x in outputs], 1)

    def features(self, params: Params, batch: Batch) -> Float[Array, "examples width"]:
        """The mean final state, for want of a [CLS] token."""
        text = batch.fields[self.written]
        tokens = text.sum_by_example(jnp.asarray(text.positions > 0, jnp.float32))
        return self.states(params, batch)[:, -1] / jnp.maximum(tokens, 1)[:, None]

    def _write(
        self, inputs: Sequence[Sequence[int]], write: Callable[[list[int], Packed], Sequence[Sequence[int]]]
    ) -> list[str]:
        """What `write` makes of the inputs. It gets their indices, and a batch with one to a lane."""
        texts, size = [""] * len(inputs), min(len(inputs), batch_tokens() // 16)
        order = np.argsort([len(tokens) for tokens in inputs], kind="stable")
        for indices in np.pad(order, (0, -len(order) % size), mode="edge").reshape(-1, size).tolist():
            length = 1 << max(4, (len(inputs[indices[-1]]) - 1).bit_length())
            packed = pack([inputs[i] for i in indices], Layout(size, size, length), [length] * size)
            for index, tokens in zip(indices, write(indices, packed), strict=True):
                texts[index] = self.tokenizer.backend.decode(list(takewhile(lambda t: t != self.end, tokens)))
        return texts
