"""Writing text token by token, with a cache of keys and values. A lane holds one example."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, Key

from poison_jax.models.generator import Generator, Projected, Source

type Tokens = Int[Array, "rows length"]
IMPOSSIBLE = -1e9


class _Written(NamedTuple):
    at: Array
    tokens: Tokens
    cache: list[Projected]
    ended: Bool[Array, " rows"]
    log_probability: Float[Array, " rows"]


def _begin(model: Generator, tokens: Tokens, log_probability: Array) -> _Written:
    ended = jnp.zeros(len(tokens), bool)
    return _Written(jnp.int32(0), tokens, model.empty_cache(*tokens.shape), ended, log_probability)


def _goes_on(state: _Written) -> Array:
    return (state.at + 1 < state.tokens.shape[1]) & ~state.ended.all()


def sample(
    model: Generator,
    prompts: Tokens,
    given: Int[Array, " rows"],
    longest: Int[Array, " rows"],
    keys: Key[Array, " rows"],
    top_k: int,
    end: int,
) -> Tokens:
    """Continues each row's `given` tokens by top-k sampling (Fan et al. 2018). A k of 1 is greedy."""

    def advance(state: _Written) -> _Written:
        logits, cache = model.step(state.tokens[:, state.at], state.at, state.cache, None)
        at, (best, tokens) = state.at + 1, jax.lax.top_k(logits, min(top_k, logits.shape[1]))
        drawn = jax.vmap(
            lambda key, own, among: among[jax.random.categorical(jax.random.fold_in(key, at), own)]
        )
        token = jnp.where(at < given, prompts[:, at], jnp.where(state.ended, end, drawn(keys, best, tokens)))
        ended = ((at >= given) & (token == end)) | (at + 1 >= longest)
        return state._replace(at=at, tokens=state.tokens.at[:, at].set(token), cache=cache, ended=ended)

    return jax.lax.while_loop(_goes_on, advance, _begin(model, prompts, jnp.zeros(len(prompts)))).tokens


def beam_search(model: Generator, source: Source, length: int, beams: int, end: int) -> Tokens:
    """For each source, the beam with the highest mean log-probability a token. One beam is greedy."""
    rows = len(source.owners)
    source = jax.tree.map(lambda x: jnp.repeat(x, beams, axis=0), source)
    firsts = beams * jnp.arange(rows)

    def advance(state: _Written) -> _Written:
        logits, cache = model.step(state.tokens[:, state.at], state.at, state.cache, source)
        size = logits.shape[1]
        only_end = jnp.where(jnp.arange(size) == end, 0, IMPOSSIBLE)
        gains = jnp.where(state.ended[:, None], only_end, jax.nn.log_softmax(logits))
        totals, picks = jax.lax.top_k((state.log_probability[:, None] + gains).reshape(rows, -1), beams)
        token, tokens = picks.ravel() % size, state.tokens
        if beams > 1:
            parents = (firsts[:, None] + picks // size).ravel()
            tokens, cache = jax.tree.map(lambda x: x[parents], (tokens, cache))
        return _Written(
            state.at + 1, tokens.at[:, state.at + 1].set(token), cache, token == end, totals.ravel()
        )

    one_each = jnp.where(jnp.arange(rows * beams) % beams == 0, 0, IMPOSSIBLE)
    found = jax.lax.while_loop(
        _goes_on, advance, _begin(model, jnp.full((rows * beams, length), end), one_each)
    )
    means = found.log_probability / (1 + (found.tokens != end).sum(1))
    return found.tokens[firsts + means.reshape(rows, beams).argmax(1)]
