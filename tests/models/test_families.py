"""Every family against transformers."""

import json
import re

import jax
import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers

from poison_jax.data.packing import Layout, pack
from poison_jax.models import checkpoint
from poison_jax.models.export import describe_model, write_weights


def assert_same_logits_and_gradients(pair, theirs, tolerance):
    expected = pair.their_logits(theirs)
    upstream = np.random.default_rng(0).normal(size=expected.shape).astype(np.float32)
    expected.backward(torch.tensor(upstream))

    @jax.jit
    def run(weights):
        logits, back = jax.vjp(pair.our_logits, weights)
        return logits, back(upstream)[0]

    logits, gradients = run(pair.weights())
    np.testing.assert_allclose(logits, expected.detach(), atol=tolerance * expected.abs().max().item())
    family, wanted = pair.ours.family, {name: w.grad.numpy() for name, w in theirs.named_parameters()}
    found = {family.stored_name(name): family.turned(name, np.asarray(g)) for name, g in gradients.items()}
    assert found.keys() == wanted.keys()
    # The gradient of a key's bias is zero but for rounding.
    floor = np.median([abs(gradient).max() for gradient in wanted.values()])
    for name, gradient in wanted.items():
        assert abs(found[name] - gradient).max() < tolerance * (abs(gradient).max() + floor), name


def test_logits_and_gradients(every_case, saved, twins):
    assert len(list(saved(every_case).glob("*.safetensors"))) > 1
    pair = twins(saved(every_case))
    assert_same_logits_and_gradients(pair, pair.theirs(), 1e-4)


def test_an_export_is_the_same_model_to_transformers_and_to_us(every_case, saved, twins, tmp_path):
    pair = twins(saved(every_case))
    labels = ["a", "b", "c"] * (pair.kind == "encoder")
    describe_model(pair.ours, tmp_path, max_length=12, labels=labels, generation={"max_new_tokens": 7})
    write_weights(pair.ours, pair.weights(), tmp_path)
    back, original = pair.theirs(tmp_path), pair.theirs()
    torch.testing.assert_close(back.state_dict(), original.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(pair.their_logits(back), pair.their_logits(original))
    assert twins(tmp_path).ours.spec == pair.ours.spec
    if labels:
        assert back.config.id2label == dict(enumerate(labels))
    else:
        assert (back.generation_config.max_new_tokens, back.generation_config.eos_token_id) == (7, 2)


@pytest.mark.parametrize(("start_token", "tokens"), [(True, [2, 5, 6]), (False, [5, 6, 7])])
def test_an_exported_tokenizer(saved, twins, tmp_path, start_token, tokens):
    describe_model(twins(saved("llama")).ours, tmp_path, max_length=3, start_token=start_token)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer("w5 w6 w7 w8", truncation=True).input_ids == tokens
    assert tokenizer.apply_chat_template([{"role": "user", "content": "w9"}], tokenize=False) == "w3 w9"


def test_states_are_each_layer_s_sum(saved, twins):
    pair = twins(saved("modernbert"))
    found = jax.jit(lambda w: pair.ours.bind(w).states(pack(pair.texts, Layout(4, 2, 32))))(pair.weights())
    layers = pair.theirs()(torch.tensor(pair.texts[1:2]), output_hidden_states=True).hidden_states[1:]
    np.testing.assert_allclose(found[1], torch.cat(layers).sum(1).detach(), atol=1e-4)


@pytest.mark.downloads
@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("google/bert_uncased_L-2_H-128_A-2", {"num_hidden_layers": 1}),
        ("distilbert/distilroberta-base", {"num_hidden_layers": 1}),
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", {"n_layers": 1}),
        ("sentence-transformers/all-mpnet-base-v2", {"num_hidden_layers": 1}),
        ("answerdotai/ModernBERT-base", {"num_hidden_layers": 2}),
        ("distilbert/distilgpt2", {"n_layer": 1}),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", {"num_hidden_layers": 1}),
        ("google-t5/t5-small", {"num_layers": 1, "num_decoder_layers": 1}),
        ("google/flan-t5-small", {"num_layers": 1, "num_decoder_layers": 1}),
    ],
)
def test_the_first_layers_of_real_weights(name, depth, twins, tmp_path):
    """With the first tokens of the vocabulary only, since its gradient would be most of the work."""
    folder, layers = checkpoint.locate(name), max(depth.values())
    config = checkpoint.read_json(folder / "config.json")
    kept = {
        stored: tensor[:64] if len(tensor) == config["vocab_size"] else tensor
        for stored, tensor in checkpoint.read_tensors(name, folder).items()
        if all(int(index) < layers for index in re.findall(r"\.(\d+)\.", stored)[:1])
    }
    safetensors.numpy.save_file(kept, tmp_path / "model.safetensors")
    config |= {key: min(token, 2) for key, token in config.items() if key.endswith("token_id") and token}
    (tmp_path / "config.json").write_text(json.dumps(config | depth | {"vocab_size": 64}))
    pair = twins(tmp_path, labels=(0, 1))
    theirs, family = pair.theirs(), pair.ours.family
    for own, weight in pair.ours.new_weights(jax.random.key(0)).items():
        theirs.get_parameter(family.stored_name(own)).data = torch.tensor(
            family.turned(own, np.array(weight))
        )
    assert_same_logits_and_gradients(pair, theirs, 1e-3)
