import json
import shutil
from dataclasses import asdict

import chex
import jax
import numpy as np
import pytest
import safetensors.numpy

from poison_jax.data.packing import Layout, pack
from poison_jax.models import checkpoint
from poison_jax.models.layers import Dropout
from poison_jax.models.loading import load_classifier, load_decoder, new_encoder_decoder
from poison_jax.runtime.errors import InputError


@pytest.fixture
def edited(saved, tmp_path):
    """A copy of a case, with its weights in one file and these changes to its config."""

    def edit(case, **changes):
        folder = shutil.copytree(saved(case), tmp_path / case, ignore=shutil.ignore_patterns("model*"))
        safetensors.numpy.save_file(
            checkpoint.read_tensors(str(saved(case)), saved(case)), folder / checkpoint.SINGLE
        )
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        return folder

    return edit


def test_all_weight_faults_are_reported_together(edited, twins):
    path = edited("bert") / "model.safetensors"
    tensors = safetensors.numpy.load_file(path)
    tensors["bert.adapter.weight"] = tensors.pop("bert.encoder.layer.1.output.dense.weight")
    tensors["bert.pooler.dense.bias"] = np.zeros(5, np.float32)
    safetensors.numpy.save_file(tensors, path)
    with pytest.raises(InputError, match=r"1 unmapped .*adapter.*1 missing .*contract.*1 wrong shape"):
        twins(path.parent)


@pytest.mark.parametrize("removed", ["model.safetensors", "config.json"])
def test_incomplete_folders(edited, removed):
    folder = edited("llama")
    (folder / removed).unlink()
    with pytest.raises(InputError, match=removed):
        load_decoder(str(folder))


@pytest.mark.parametrize(
    ("case", "change", "message"),
    [
        ("llama", {"model_type": "gemma"}, "'gemma'.*llama, qwen2"),
        ("llama", {"model_type": "bert"}, "'bert'.*decoders"),
        ("llama", {"rope_scaling": {"type": "yarn", "factor": 4}}, "rope_scaling.*yarn"),
        ("llama", {"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
        ("llama", {"hidden_act": "mish"}, "hidden_act to 'mish'"),
        ("qwen3", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("qwen3", {"is_causal": False}, "is_causal"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("bert", {"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ("mpnet", {"is_decoder": True}, "is_decoder"),
    ],
)
def test_what_is_not_implemented_is_named(edited, case, change, message):
    folder = str(edited(case, **change))
    with pytest.raises(InputError, match=f"unsupported architecture.*{message}"):
        load_classifier(folder, [0, 1]) if case in ("bert", "mpnet") else load_decoder(folder)


def test_older_keys_give_the_same_spec(edited, saved, twins):
    older = {"rope_parameters": None, "layer_types": None}
    scaling = {"rope_scaling": {"type": "linear", "factor": 2.0}, "rope_theta": 1e4}
    for case, keys in (("qwen2", scaling), ("modernbert", {"global_attn_every_n_layers": 3})):
        spec = twins(edited(case, **older | keys)).ours.spec
        assert spec == twins(saved(case)).ours.spec
        assert json.loads(json.dumps(asdict(spec)))["windows"] == [0, 4]


def test_the_ends_are_those_of_both_configs(edited):
    folder = edited("llama", eos_token_id=[5, 2])
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [7, 2]}))
    assert load_decoder(str(folder)).spec.ends == (5, 2, 7)
    with pytest.raises(InputError, match="eos_token_id"):
        (folder := edited("gpt2", eos_token_id=None)).joinpath("generation_config.json").unlink()
        load_decoder(str(folder))


@pytest.mark.parametrize("stored", [["lm_head"], ["lm_head", "model.embed_tokens"]])
def test_a_tied_table_may_be_stored_under_either_name(edited, saved, stored):
    path = edited("qwen3") / "model.safetensors"
    tensors = safetensors.numpy.load_file(path)
    table = tensors.pop("model.embed_tokens.weight")
    safetensors.numpy.save_file(tensors | {f"{name}.weight": table for name in stored}, path)
    chex.assert_trees_all_equal(*(load_decoder(str(f)).pretrained for f in (path.parent, saved("qwen3"))))


def test_a_stored_head_follows_its_label_names(edited, saved, twins):
    ours = twins(edited("bert", id2label={"0": "C", "1": "B", "2": "A"}), list("abc")).ours
    expected = twins(saved("bert")).ours.pretrained["head.kernel"][:, ::-1]
    chex.assert_trees_all_equal(ours.pretrained["head.kernel"], expected)


def test_other_labels_get_a_new_head_from_the_seed(saved):
    key = jax.random.key(4)
    new = load_classifier(str(saved("bert")), list("abcde")).new_weights(key)
    kernel = 0.02 * jax.random.normal(jax.random.fold_in(key, 1), (16, 5))
    chex.assert_trees_all_equal(new, {"head.bias": np.zeros(5, np.float32), "head.kernel": kernel})


def test_a_key_gives_the_new_weights_and_dropout_that_this_cache_format_has():
    model, key = new_encoder_decoder(257, 16, 1, 24, 16, 0.2), jax.random.key(3)
    text = pack([[1, 5, 6, 7, 2], [3, 4, 9]], Layout(2, 1, 16))

    @jax.jit
    def logits():
        bound, drop = model.bind(model.new_weights(key)), Dropout(key)
        return bound.logits(bound.decode(text, drop, None, bound.encode(text, drop)[1])[-1])[0, :4, 0]

    np.testing.assert_allclose(logits(), [0.877360, -0.214134, 0.468779, -0.078943], atol=1e-4)
