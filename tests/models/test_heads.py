import json

import chex
import jax
import numpy as np
import pytest
import transformers

from poison_jax.models.heads import head_order, with_absent
from poison_jax.models.loading import load_classifier, load_decoder
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification

TWELVE = sorted(map(str, range(12)))


@pytest.mark.parametrize(
    ("names", "labels", "label_names", "order"),
    [
        (TWELVE, range(12), {}, [0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 2, 3]),
        (TWELVE, range(12), {name: i for i, name in enumerate(TWELVE)}, list(range(12))),
        (None, range(12), {name: i for i, name in enumerate(TWELVE)}, list(range(12))),
        (None, TWELVE, {}, list(map(int, TWELVE))),
        (["2", "3", "0", "1"], range(4), {}, [2, 3, 0, 1]),
        (["1.0", "-1.0"], [-1, 1], {}, [1, 0]),
        (["LABEL_1", "LABEL_0"], [0, 1], {}, [1, 0]),
        (["POS", "NEG"], [0, 1], {"neg": 0, "pos": 1}, [1, 0]),
        (["bad", "good"], [0, 1], {}, [0, 1]),
        (["bad", "good"], [0, 1], {"neg": 0, "pos": 1}, [0, 1]),
        (["ham", "spam"], [0, 1], {"spam": 0, "other": 1}, None),
        (["1", "2", "3"], range(3), {}, None),
        (None, [1, 2], {}, None),
        (None, ["bad", "good"], {}, None),
    ],
)
def test_each_label_finds_its_output(names, labels, label_names, order):
    config = {"id2label": {str(i): name for i, name in reversed(list(enumerate(names)))}} if names else {}
    assert head_order(config, len(labels), list(labels), label_names) == order


@pytest.mark.parametrize(
    ("family", "head", "settings", "kind"),
    [
        ("bert", "TokenClassification", {}, "token classifier"),
        ("roberta", "TokenClassification", {"architectures": None}, "token classifier"),
        ("distilbert", "TokenClassification", {"architectures": None}, "token classifier"),
        ("distilbert", "QuestionAnswering", {}, "question-answering"),
        ("bert", "MultipleChoice", {}, "multiple-choice"),
        ("bert", "SequenceClassification", {"problem_type": "multi_label_classification"}, "multi-label"),
        ("roberta", "SequenceClassification", {"problem_type": "regression"}, "regression"),
        ("bert", "SequenceClassification", {"architectures": ["Ranker"]}, "Ranker"),
        ("bert", "MaskedLM", {}, "encoder alone"),
    ],
)
def test_other_heads_are_replaced_or_refused(tmp_path, family, head, settings, kind):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(family, vocab_size=40, **sizes)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    model.save_pretrained(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    weights = load_classifier(str(tmp_path), [0, 1]).pretrained
    assert "head.kernel" not in weights
    np.testing.assert_array_equal(weights["tokens.embedding"], model.get_input_embeddings().weight.detach())
    with pytest.raises(InputError, match=kind):
        load_classifier(str(tmp_path), [0, 1], fine_tuned=True)


@pytest.mark.parametrize("case", ["gpt2", "qwen3"])
def test_a_decoder_with_another_head_is_a_start_but_no_language_model(saved, tmp_path, case):
    transformers.AutoModelForSequenceClassification.from_pretrained(saved(case)).save_pretrained(tmp_path)
    chex.assert_trees_all_equal(*(load_decoder(str(f)).pretrained for f in (tmp_path, saved(case))))
    with pytest.raises(InputError, match="not a language model"):
        load_decoder(str(tmp_path), fine_tuned=True)


@pytest.mark.parametrize(
    ("written", "labels", "names", "meant"),
    [
        (["NEG", "neutral", "pos"], ["neg", "pos"], {}, ["neg", "neutral", "pos"]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], [0, 2], {}, [0, 1, 2]),
        (["3", "2", "1"], [1, 3], {}, [3, 2, 1]),
        (["good", "bad", "so-so"], [1, 2], {"bad": 0, "so-so": 1, "good": 2}, [2, 0, 1]),
        (["bad", "so-so", "good"], [0, 1], {"bad": 0, "good": 1}, [0, "so-so", 1]),
        (["bad", "so-so", "good"], [0, 1], {}, None),
        (["LABEL_0", "LABEL_1", "LABEL_2"], [1, 2], {}, None),
        (["a", "b", "c"], ["a", "d"], {}, None),
    ],
)
def test_a_head_keeps_the_classes_that_a_file_lacks(written, labels, names, meant):
    assert with_absent({"id2label": dict(enumerate(written))}, 3, labels, names) == meant


def test_the_outputs_of_a_head_with_an_absent_class_are_those_of_transformers(tiny_folder, tmp_path):
    names = {0: "bad", 1: "so-so", 2: "good"}
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(
        tiny_folder, id2label=names, ignore_mismatched_sizes=True
    )
    theirs.save_pretrained(tmp_path)
    ours = Classification.load(str(tmp_path), ["good", "bad"], fine_tuned=True, tokenizer=str(tiny_folder))
    expected = theirs(
        **transformers.AutoTokenizer.from_pretrained(tiny_folder)("a film", return_tensors="pt")
    )
    found = ours.logits(ours.learner.init(jax.random.key(0)), [{"text": "a film"}])
    assert ours.codec.labels == ("good", "bad", "so-so")
    np.testing.assert_allclose(found, expected.logits.detach()[:, [2, 0, 1]], atol=1e-4)
