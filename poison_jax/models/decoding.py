"""Writing text token by token, with a cache of keys and values. A lane holds one example."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, Key

from poison_jax.models.attention import Projected
from poison_jax.models.generator import Generator
from poison_jax.models.stack import Past, Source

type Tokens = Int[Array, "rows length"]
IMPOSSIBLE = -1e9
CHUNK = 16
"""Tokens of a prompt that are read at once."""


class _Written(NamedTuple):
    at: Array
    tokens: Tokens
    cache: list[Projected]
    ended: Bool[Array, " rows"]
    log_probability: Float[Array, " rows"] | float = 0.0


def _read_prompts(model: Generator, prompts: Tokens, count: Array) -> list[Projected]:
    """The cache after at least `count` tokens of each row."""

    def read(chunk: Array, cache: list[Projected]) -> list[Projected]:
        columns = jnp.minimum(chunk * CHUNK + jnp.arange(CHUNK), prompts.shape[1] - 1)
        return model.read(prompts[:, columns], Past(cache, columns[None]), None)[1]

    return jax.lax.fori_loop(0, -(-count // CHUNK), read, model.empty_cache(*prompts.shape))


def sample(
    model: Generator,
    prompts: Tokens,
    given: Int[Array, " rows"],
    longest: Int[Array, " rows"],
    keys: Key[Array, " rows"],
    top_k: int,
    ends: tuple[int, ...],
) -> Tokens:
    """Continues each row's `given` tokens by top-k sampling (Fan et al. 2018). A k of 1 is greedy.

    A row stops at any of `ends` or at `longest` tokens, and the first of `ends` fills the rest of it.
    """
    rows, length = jnp.arange(len(prompts)), prompts.shape[1]
    longest = jnp.minimum(longest, length)

    def draw(key: Array, at: Array, logits: Array) -> Array:
        best, among = jax.lax.top_k(logits, min(top_k, len(logits)))
        return among[jax.random.categorical(jax.random.fold_in(key, at), best)]

    def advance(state: _Written) -> _Written:
        logits, cache = model.step(state.tokens[rows, state.at], state.at, state.cache, None)
        at = state.at + ~state.ended
        token = jnp.where(state.ended, state.tokens[rows, at], jax.vmap(draw)(keys, at, logits))
        ended = state.ended | jnp.isin(token, jnp.array(ends)) | (at + 1 >= longest)
        return _Written(at, state.tokens.at[rows, at].set(token), cache, ended)

    tokens = jnp.where(jnp.arange(length) < given[:, None], prompts, ends[0])
    last = jnp.maximum(given - 1, 0)
    first = _Written(last, tokens, _read_prompts(model, tokens, last.max()), given >= longest)
    return jax.lax.while_loop(lambda state: ~state.ended.all(), advance, first).tokens


def beam_search(model: Generator, source: Source, length: int, beams: int, start: int, end: int) -> Tokens:
    """For each source, the beam with the highest mean log-probability a token. One beam is greedy."""
    rows = len(source.owners)
    source = jax.tree.map(lambda x: jnp.repeat(x, beams, axis=0), source)
    firsts = beams * jnp.arange(rows)

    def advance(state: _Written) -> _Written:
        logits, cache = model.step(state.tokens[:, state.at], state.at, state.cache, source)
        size = logits.shape[1]
        only_end = jnp.where(jnp.arange(size) == end, 0, IMPOSSIBLE)
        gains = jnp.where(state.ended[:, None], only_end, jax.nn.log_softmax(logits))
        totals, picks = jax.lax.top_k(
            (jnp.expand_dims(state.log_probability, 1) + gains).reshape(rows, -1), beams
        )
        token, tokens = picks.ravel() % size, state.tokens
        if beams > 1:
            parents = (firsts[:, None] + picks // size).ravel()
            tokens, cache = jax.tree.map(lambda x: x[parents], (tokens, cache))
        return _Written(
            state.at + 1, tokens.at[:, state.at + 1].set(token), cache, token == end, totals.ravel()
        )

    one_each = jnp.where(jnp.arange(rows * beams) % beams == 0, 0, IMPOSSIBLE)
    tokens = jnp.full((rows * beams, length), end).at[:, 0].set(start)
    first = _Written(
        jnp.int32(0), tokens, model.empty_cache(*tokens.shape), jnp.zeros(len(tokens), bool), one_each
    )
    found = jax.lax.while_loop(lambda state: (state.at + 1 < length) & ~state.ended.all(), advance, first)
    means = found.log_probability / (1 + (found.tokens[:, 1:] != end).sum(1))
    return found.tokens[firsts + means.reshape(rows, beams).argmax(1)]
