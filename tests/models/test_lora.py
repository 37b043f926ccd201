"""Adapters against peft."""

import json

import chex
import jax
import numpy as np
import peft
import pytest
import torch
import transformers

from poison_jax.models.export import describe_model, write_weights
from poison_jax.models.loading import load_classifier, load_decoder
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.generator import NextTokenLearner

PEFT = {
    "encoder": ("SEQ_CLS", peft.AutoPeftModelForSequenceClassification),
    "decoder": ("CAUSAL_LM", peft.AutoPeftModelForCausalLM),
    "encoder-decoder": ("SEQ_2_SEQ_LM", peft.AutoPeftModelForSeq2SeqLM),
}
WITHOUT_DEFAULTS = {"distilbert": ["q_lin", "v_lin"], "mpnet": ["q", "v"], "modernbert": ["Wqkv"]}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def export(pair, folder, labels=()):
    """As if it were trained. Returns its logits."""
    weights, draws = pair.weights(), np.random.default_rng(0)
    for name in filter(pair.ours.is_trained, weights):
        weights[name] = draws.normal(0, 0.3, weights[name].shape).astype(np.float32)
    describe_model(pair.ours, folder, max_length=32, labels=labels)
    write_weights(pair.ours, jax.tree.map(np.asarray, weights), folder)
    return jax.jit(pair.our_logits)(weights)


def test_we_train_what_peft_trains(every_case, saved, twins):
    pair = twins(saved(every_case), lora=3)
    targets = WITHOUT_DEFAULTS.get(pair.ours.config["model_type"])
    config = peft.LoraConfig(r=3, task_type=PEFT[pair.kind][0], target_modules=targets)
    wanted = {
        name.removeprefix("base_model.model.")
        .replace(".modules_to_save", "")
        .replace(".default", ""): w.numel()
        for name, w in peft.get_peft_model(pair.theirs(), config).named_parameters()
        if w.requires_grad
    }
    trained = filter(pair.ours.is_trained, pair.ours.shapes)
    assert {pair.ours.family.stored_name(n): np.prod(pair.ours.shapes[n]) for n in trained} == wanted


def test_a_new_adapter_changes_nothing_and_starts_as_peft_s_does(saved):
    new = load_decoder(str(saved("gpt2")), lora=256).new_weights(jax.random.key(0))
    a, b = (new.pop(f"decoder.layers.0.attention.joined.lora_{part}.kernel") for part in "ab")
    theirs = peft.get_peft_model(
        torch.nn.Sequential(torch.nn.Linear(16, 48)), peft.LoraConfig(r=256, target_modules=["0"])
    )
    expected = theirs.base_model.model[0].lora_A.default.weight.detach()
    np.testing.assert_allclose(np.sort(a, None), np.sort(expected, None), atol=0.03)
    assert not b.any() and not new


@pytest.mark.parametrize("case", ["gpt2", "qwen3", "flan-t5"])
def test_peft_reads_an_exported_generator(case, saved, twins, tmp_path):
    pair = twins(saved(case), lora=3)
    logits = export(pair, tmp_path)
    back = PEFT[pair.kind][1].from_pretrained(tmp_path, dtype=torch.float32)
    np.testing.assert_allclose(logits, pair.their_logits(back).detach(), atol=1e-4)
    assert not (tmp_path / "model.safetensors").exists()


@pytest.mark.parametrize("case", ["bert", "roberta", "distilbert", "mpnet", "modernbert"])
def test_peft_and_we_read_an_exported_classifier_whose_pooler_was_new(
    case, saved, twins, word_tokenizer, tmp_path
):
    base, folder, labels = tmp_path / "base", tmp_path / "adapter", ["d", "c", "b", "a"]
    transformers.AutoModelForMaskedLM.from_pretrained(saved(case), dtype=torch.float32).save_pretrained(base)
    word_tokenizer.save_pretrained(base)
    folder.mkdir()
    pair = twins(base, labels, lora=2)
    first, second = (pair.ours.new_weights(jax.random.key(seed)) for seed in (0, 1))
    assert all(pair.ours.is_trained(name) for name in first if (first[name] != second[name]).any())

    logits = export(pair, folder, labels)
    back = PEFT["encoder"][1].from_pretrained(folder, **json.loads((folder / "labels.json").read_text()))
    np.testing.assert_allclose(logits, pair.their_logits(back).detach(), atol=1e-4)
    merged = load_classifier(str(folder), sorted(labels), fine_tuned=True)
    theirs = back.merge_and_unload().state_dict()
    for name, weight in merged.pretrained.items():
        expected = merged.family.turned(name, theirs[merged.family.stored_name(name)].numpy())
        np.testing.assert_allclose(weight, expected[..., ::-1] if "head." in name else expected, atol=1e-5)


@pytest.mark.parametrize(
    ("case", "settings"),
    [
        ("gpt2", {"target_modules": "all-linear", "lora_alpha": 5}),
        ("llama", {"target_modules": ["up_proj", "lm_head"], "use_rslora": True}),
        ("bert", {}),
    ],
)
def test_an_adapter_from_peft_is_merged_and_can_be_tuned_again(case, settings, saved, twins, tmp_path):
    base = twins(saved(case))
    config = peft.LoraConfig(r=2, task_type=PEFT[base.kind][0], init_lora_weights=False, **settings)
    theirs = peft.get_peft_model(base.theirs(), config).eval()
    theirs.save_pretrained(tmp_path / "first")
    pair = twins(tmp_path / "first", lora=2)
    assert pair.ours.folder == saved(case)
    expected = pair.their_logits(theirs).detach()
    np.testing.assert_allclose(jax.jit(pair.our_logits)(pair.weights()), expected, atol=1e-4)

    (tmp_path / "second").mkdir()
    logits = export(pair, tmp_path / "second", ["a", "b", "c"] * (case == "bert"))
    np.testing.assert_allclose(
        logits, pair.their_logits(pair.theirs(tmp_path / "second")).detach(), atol=1e-4
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"use_dora": True}, "use_dora"),
        ({"init_lora_weights": "olora"}, "init_lora_weights"),
        ({"alpha_pattern": {"q_proj": 3}}, "alpha_pattern"),
        ({"target_modules": ["embed_tokens"]}, "lora_embedding"),
    ],
)
def test_other_kinds_of_adapter_are_refused_by_name(settings, message, saved, twins, tmp_path):
    peft.get_peft_model(twins(saved("llama")).theirs(), peft.LoraConfig(r=2, **settings)).save_pretrained(
        tmp_path
    )
    with pytest.raises(InputError, match=message):
        load_decoder(str(tmp_path))


def test_new_weights_can_be_traced(saved):
    model = load_classifier(str(saved("modernbert")), ["a", "b"], lora=2)
    new = jax.eval_shape(model.new_weights, jax.random.key(0))
    chex.assert_equal({name: w.shape for name, w in {**model.pretrained, **new}.items()}, model.shapes)


def test_an_adapter_s_head_may_replace_one_of_another_size(saved, twins, tmp_path):
    pair = twins(saved("bert"), ["a", "b"], lora=2)
    logits = export(pair, tmp_path, ["a", "b"])
    back = PEFT["encoder"][1].from_pretrained(
        tmp_path, num_labels=2, ignore_mismatched_sizes=True, dtype=torch.float32
    )
    np.testing.assert_allclose(logits, pair.their_logits(back).detach(), atol=1e-4)
    assert "head.kernel" in load_classifier(str(tmp_path), ["b", "a"], fine_tuned=True).pretrained


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="an accelerator holds its own copy")
def test_frozen_weights_are_the_loaded_arrays_and_no_copy(saved, twins):
    model = twins(saved("llama"), lora=2).ours
    places = {name: w.unsafe_buffer_pointer() for name, w in NextTokenLearner(model).frozen.items()}
    assert places == {name: weight.ctypes.data for name, weight in model.pretrained.items()}
