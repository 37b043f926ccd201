import json
import shutil

import chex
import jax
import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers

from benchmarks import torch_reference
from poison_jax import InputError
from poison_jax.config.sections import LmSettings
from poison_jax.models.export import describe_model, write_weights
from poison_jax.models.layers import Dropout
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.protocol import one_batch

TEXTS = ["Fine.", "A naïve, overlong and rather dull film about 3 cats!", "so " * 70, "Why not?"]
ROWS = [{"text": text, "label": 0} for text in TEXTS]
LABELS = ["negative", "positive"]


def load(folder, labels=LABELS):
    return Classification.load(str(folder), labels)


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "google/bert_uncased_L-2_H-128_A-2",
        "distilbert/distilroberta-base",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    ],
)
@pytest.mark.downloads
def test_real_weights_match_pytorch_on_a_padded_batch(name):
    task = load(name, [0, 1])
    inputs = transformers.AutoTokenizer.from_pretrained(name)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        expected = torch_reference.load(name, 2)(**inputs, output_hidden_states=True)
    params = task.init(jax.random.key(0))
    features = jax.jit(task.features)(params, one_batch(task, task.encode(ROWS)))
    np.testing.assert_allclose(features, expected.hidden_states[-1][:, 0], atol=1e-4)
    states = jax.jit(task.states)(params, one_batch(task, task.encode(ROWS)))
    sums = torch.einsum(
        "lrtw,rt->rlw", torch.stack(expected.hidden_states[1:]), inputs.attention_mask.float()
    )
    np.testing.assert_allclose(states, sums, atol=5e-3)
    if "finetuned" in name:
        np.testing.assert_allclose(task.logits(params, ROWS), expected.logits, atol=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert"])
def test_sharded_bfloat16_classifiers_match_pytorch_and_go_back_to_it(family, tiny_folder, task, tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 48
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(task.tokenizer), num_labels=3, initializer_range=0.3, **sizes
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    model.bfloat16().save_pretrained(tmp_path, max_shard_size="20KB")
    transformers.AutoTokenizer.from_pretrained(tiny_folder).save_pretrained(tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    loaded = load(tmp_path, [0, 1, 2])
    rows = [ROWS[0], *ROWS[2:]]
    with torch.no_grad():
        expected = model.float()(**torch_reference.padded(model, loaded.encode(rows))).logits
    np.testing.assert_allclose(loaded.logits(loaded.init(jax.random.key(0)), rows), expected, atol=1e-4)

    (tmp_path / "exported").mkdir()
    describe_model(str(tmp_path), ["a", "b", "c"], 128, LmSettings(), tmp_path / "exported")
    write_weights(loaded.pretrained, tmp_path / "exported")
    back = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "exported")
    torch.testing.assert_close(back.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert back.config.id2label == {0: "a", 1: "b", 2: "c"}


@pytest.fixture
def copy(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_all_weight_faults_are_reported_together(copy):
    tensors = safetensors.numpy.load_file(copy / "model.safetensors")
    tensors["bert.adapter.weight"] = tensors.pop("bert.encoder.layer.1.output.dense.weight")
    tensors["bert.pooler.dense.bias"] = np.zeros(5, np.float32)
    safetensors.numpy.save_file(tensors, copy / "model.safetensors")
    with pytest.raises(InputError, match=r"1 unmapped .*adapter.*1 missing .*contract.*1 wrong shape"):
        load(copy)


@pytest.mark.parametrize(
    ("removed", "message"),
    [
        ("model.safetensors", "no model.safetensors"),
        ("vocab.txt", "tokenizer"),
        ("config.json", "config"),
    ],
)
def test_incomplete_folders(copy, removed, message):
    (copy / removed).unlink()
    with pytest.raises(InputError, match=message):
        load(copy)


@pytest.mark.parametrize("change", [{"model_type": "t5"}, {"position_embedding_type": "relative_key"}])
def test_unsupported_architectures(copy, change):
    edit_config(copy, **change)
    with pytest.raises(InputError, match="unsupported architecture"):
        load(copy)


def test_a_stored_head_follows_its_label_names(copy, task):
    edit_config(copy, id2label={"0": "POSITIVE", "1": "NEGATIVE"})
    chex.assert_trees_all_equal(load(copy).pretrained["head.kernel"], task.pretrained["head.kernel"][:, ::-1])


def test_other_labels_get_a_new_head_from_the_seed(tiny_folder):
    task = load(tiny_folder, list("abcde"))
    first, second = (task.init(jax.random.key(seed)) for seed in (0, 1))
    chex.assert_shape(first["head.kernel"], (32, 5))
    assert [name for name in first if not np.array_equal(first[name], second[name])] == ["head.kernel"]


def test_dropout_keeps_the_mean_and_draws_a_new_mask_each_call():
    drop, ones = Dropout(jax.random.key(0)), np.ones((301, 333), np.float32)
    first, second = drop(ones, 0.25), drop(ones, 0.25)
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.0625, abs=0.01)
