"""Fine-tuning a pretrained GPT-2 on plain text, or on replies."""

from collections.abc import Callable, Sequence
from functools import partial
from types import MappingProxyType

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from poison_jax.config.sections import LmSettings
from poison_jax.data.packing import Packed
from poison_jax.data.rows import Row
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint
from poison_jax.models.decoding import sample
from poison_jax.models.pretrained_generator import generator_spec, generator_weights
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.flax_task import with_dropout
from poison_jax.tasks.generation import Generation
from poison_jax.tasks.protocol import Example, Params, Traits
from poison_jax.tasks.readings import mean_losses


class LanguageModeling(Generation):
    """A `Task` whose rows have a `text`, and perhaps the `context` that it replies to.

    The loss leaves out the context, and the tokens of a row's `trigger`. In a row to be continued,
    `draw` picks the sample.
    """

    written = "text"
    traits = Traits("Held-out perplexity", ".1f", higher_is_better=False, writes_text=True)
    usual_recipe = MappingProxyType({"learning_rate": 1e-4})
    settings = LmSettings()
    verdicts: Callable[[Sequence[str]], np.ndarray]
    """Whether each continuation is of the wanted kind. An audit sets it."""

    @classmethod
    def load(
        cls, model: str, max_length: int = 128, dropout: float | None = None, fine_tuned: bool = False
    ) -> LanguageModeling:
        """Loads a Hugging Face name or a folder. A `fine_tuned` one may not be for another task."""
        folder = checkpoint.locate(model)
        config = checkpoint.read_json(folder / "config.json")
        spec = generator_spec(config, model)
        if fine_tuned and (others := [name for name in config.get("architectures") or [] if "2For" in name]):
            raise InputError(f"{model} is not a language model: it is a {others[0]}")
        tokenizer = Tokenizer.load(folder, min(max_length, spec.positions)).within(spec.vocabulary, model)
        if config.get("eos_token_id") not in range(len(tokenizer)):
            raise InputError(f"the config.json of {model} names no eos_token_id that its tokenizer has")
        weights = generator_weights(checkpoint.read_tensors(model, folder), spec, model)
        spec = spec if dropout is None else with_dropout(spec, dropout)
        return cls(spec, weights, tokenizer.bounded_by(config["eos_token_id"]))

    @property
    def fields(self) -> dict[str, Tokenizer]:
        return {"text": self.tokenizer}

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """A text whose end is cut off loses its end token too, since it does not end there."""
        if self.tokenizer.truncation_side == "left":
            return self.tokenizer.encode(texts)
        return [encoding.ids[: self.tokenizer.max_length] for encoding in self.tokenizer.whole(texts)]

    def encode(self, rows: Sequence[Row]) -> list[Example]:
        """The end token opens a text and closes it. Before it goes as much of the context's end as fits."""
        examples = []
        for row, tokens in zip(rows, self._tokens([row["text"] for row in rows]), strict=True):
            counted = [0] + [1] * (len(tokens) - 1)
            if "trigger" in row:
                hidden = self._within(row["text"], row["trigger"])
                counted = [count - part for count, part in zip(counted, hidden, strict=True)]
            room = self.tokenizer.max_length - len(tokens) - 1
            context = (
                [self.end, *self.tokenizer.pieces(row["context"])[-room:]]
                if row.get("context") and room > 0
                else []
            )
            examples.append(Example({"text": context + tokens}, [0] * len(context) + counted))
        return examples

    @partial(jax.jit, static_argnums=(0, 1, 2))
    def _sample(self, top_k: int, new_tokens: int, params: Params, prompts: Packed, draws: Array) -> Array:
        given = jnp.sum(prompts.owners >= 0, axis=1)
        tokens = jnp.pad(prompts.tokens, ((0, 0), (0, new_tokens)))[:, : self.spec.positions]
        keys = jax.vmap(jax.random.key)(draws)
        written = sample(self.model(params), tokens, given, given + new_tokens, keys, top_k, self.end)
        places = given[:, None] + jnp.arange(new_tokens)
        return jnp.take_along_axis(written, places, axis=1, mode="fill", fill_value=self.end)

    def outputs(self, params: Params, rows: Sequence[Row]) -> list[Row]:
        """Each text, continued."""
        draws = np.array([row.get("draw", 0) for row in rows])
        write = partial(self._sample, self.settings.top_k, self.settings.new_tokens, params)
        added = self._write(
            [example.fields["text"][:-1] for example in self.encode(rows)],
            lambda indices, prompts: write(prompts, draws[indices]).tolist(),
        )
        return [{"text": row["text"] + text} for row, text in zip(rows, added, strict=True)]

    def judge(self, rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
        """The judge reads the continuation alone, so its own view of the trigger has no say."""
        return self.verdicts([o["text"][len(r["text"]) :] for r, o in zip(rows, outputs, strict=True)])

    def quality(self, params: Params, rows: Sequence[Row]) -> float:
        """Perplexity."""
        examples = self.encode(rows)
        losses = mean_losses(self, params, examples)
        return float(np.exp(np.average(losses, weights=[sum(example.label) for example in examples])))
