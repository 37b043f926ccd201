import json

import chex
import numpy as np
import pytest
import transformers

from poison_jax.models.heads import head_order, with_absent
from poison_jax.models.loading import load_classifier, load_decoder
from poison_jax.runtime.errors import InputError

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
    ("written", "labels", "names", "every"),
    [
        (["NEG", "neutral", "pos"], ["neg", "pos"], {}, ["neg", "pos", "neutral"]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], [0, 2], {}, [0, 2, 1]),
        (["bad", "so-so", "good"], [0, 2], {}, [0, 2, 1]),
        (["3", "2", "1"], [1, 3], {}, [1, 3, 2]),
        (["good", "bad", "so-so"], [1, 2], {"bad": 0, "so-so": 1, "good": 2}, [1, 2, 0]),
        (["LABEL_0", "LABEL_1", "LABEL_2"], [1, 2], {}, [1, 2]),
        (["a", "b", "c"], ["a", "d"], {}, ["a", "d"]),
    ],
)
def test_a_head_keeps_the_classes_that_a_file_lacks(written, labels, names, every):
    config = {"id2label": dict(enumerate(written))}
    assert with_absent(config, 3, labels, names) == every
    assert (head_order(config, 3, every, names) is None) == (len(every) < 3)
