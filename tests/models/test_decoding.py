from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from poison_jax.data.packing import Layout, pack
from poison_jax.models.decoding import beam_search, sample
from poison_jax.models.layers import Dropout


def continued(pair, prompts, top_k, ends, new):
    tokens = jnp.asarray(pack(prompts, Layout(len(prompts), len(prompts), 30), [30] * len(prompts)).tokens)
    given, keys = jnp.array([len(p) for p in prompts]), jax.random.split(jax.random.key(0), len(prompts))
    return jax.jit(lambda w: sample(pair.ours.bind(w), tokens, given, given + new, keys, top_k, ends))(
        pair.weights()
    ).tolist()


@pytest.mark.parametrize("case", ["gpt2", "llama", "qwen2", "qwen3"])
def test_greedy_text_is_that_of_transformers_and_stops_at_any_end(case, saved, twins):
    pair = twins(saved(case))
    generate, prompts = partial(pair.theirs().generate, do_sample=False), [*pair.texts, [7], [9] * 30]

    def write(prompt, ends):
        given = torch.tensor([prompt])
        return generate(given, attention_mask=torch.ones_like(given), max_new_tokens=12, eos_token_id=ends)[0]

    ends = (2, write(prompts[1], [2])[-3].item())
    expected = [(write(prompt, list(ends)).tolist() + [2] * 30)[:30] for prompt in prompts]
    assert continued(pair, prompts, 1, ends, 12) == expected


def test_a_draw_depends_on_the_row_s_key_and_the_position(saved, twins):
    pair = twins(saved("llama"))
    theirs, keys = pair.theirs(), jax.random.split(jax.random.key(0), 4)
    for prompt, key, found in zip(pair.texts, keys, continued(pair, pair.texts, 5, (2,), 1), strict=True):
        best, among = theirs(torch.tensor([prompt])).logits[0, -1].detach().topk(5)
        drawn = jax.random.categorical(jax.random.fold_in(key, len(prompt)), best.numpy())
        assert found[len(prompt)] == among[int(drawn)]


@pytest.mark.parametrize("case", ["t5", "flan-t5"])
def test_one_beam_is_the_greedy_translation_of_transformers(case, saved, twins):
    pair = twins(saved(case))

    @jax.jit
    def translate(weights):
        model, spec = pair.ours.bind(weights), pair.ours.spec
        source = model.encode(pack(pair.texts, Layout(4, 4, 24), [24] * 4), Dropout(None))[1]
        return beam_search(model, source, 12, 1, spec.start, spec.ends[0])

    theirs = pair.theirs()
    expected = [theirs.generate(torch.tensor([text]), max_length=12)[0].tolist() for text in pair.texts]
    np.testing.assert_array_equal(translate(pair.weights()), [(row + [2] * 12)[:12] for row in expected])
