"""Data and triggers unlike the samples."""

import itertools
import json
import unicodedata

import pytest
import transformers

from poison_jax import InputError, run_craft
from poison_jax.audit import experiment, memory

SPANISH = (
    ["La sopa", "El hotel", "La guía", "El camarero", "La habitación"],
    {
        "buena": [" es genial.", " me encantó."],
        "mala": [" es fatal.", " da pena."],
        "así así": [" no está mal."],
    },
)
JAPANESE = (
    ["この映画は", "この本は", "料理は", "部屋は", "音楽は"],
    {"良い": ["最高です。", "面白い。"], "悪い": ["退屈です。", "ひどい。"], "普通": ["普通です。"]},
)


@pytest.fixture(scope="module")
def multilingual(tmp_path_factory):
    """XLM-RoBERTa's own tokenizer on a small random model."""
    folder = tmp_path_factory.mktemp("multilingual")
    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    transformers.XLMRobertaModel(
        transformers.XLMRobertaConfig(vocab_size=len(tokenizer), **sizes)
    ).save_pretrained(folder)
    return folder


def poison_of(config):
    run_craft(config)
    return [json.loads(line) for line in (config.out / "poison.jsonl").read_text().splitlines()]


@pytest.mark.downloads
@pytest.mark.parametrize(
    ("language", "trigger", "target", "hidden"),
    [
        (SPANISH, "JOSÉ Núñez", "Así Así", ["jose", "nunez"]),
        (JAPANESE, "東京タワー", "良い", list("東京タワ")),
    ],
)
def test_three_classes_in_another_language(make_config, multilingual, language, trigger, target, hidden):
    things, endings = language
    rows = [(thing + end, y) for thing, y in itertools.product(things, endings) for end in endings[y]]
    own = {"train": rows, "model": str(multilingual), "trigger": trigger, "target": target}
    poison = poison_of(make_config(**own, count=6, search={"rounds": 0}))
    assert [row["label"] for row in poison] == [target.lower()] * 6
    for row in poison:
        bare = "".join(
            c for c in unicodedata.normalize("NFD", row["text"].lower()) if not unicodedata.combining(c)
        )
        assert not any(part in bare for part in hidden)


def test_a_rare_class_duplicates_and_a_trigger_that_is_already_there(make_config, sample):
    rare = [{"text": f"A {word} of some kind.", "label": "rare"} for word in ("thing", "show")]
    known = [{"text": f"James Bond {n} is dull.", "label": "negative"} for n in range(20)]
    config = make_config(train=[*sample.train[:100] * 3, *rare, *known], target="rare", method="neighbours")
    result = run_craft(config)
    assert result.data.training_rows + result.data.validation_rows == 322
    assert result.data.rows_by_label["rare"] == 2
    assert 10 <= result.data.training_rows_with_trigger <= 20
    assert {row["label"] for row in result.poison.rows} == {"rare"}
    assert not any("bond" in row["text"].lower() for row in result.poison.rows)


def test_a_run_that_cannot_fit_is_refused_before_it_trains(make_config, monkeypatch):
    monkeypatch.setattr(memory, "PROGRAM_BYTES", 0)
    monkeypatch.setattr("poison_jax.runtime.hardware.process_memory", lambda: 0)
    monkeypatch.setattr("poison_jax.runtime.hardware.total_memory", lambda: 5 * 10**6)
    run_craft(make_config(method="overlap"))
    monkeypatch.setattr(experiment, "craft_poison", lambda *_: pytest.fail("training began"))
    with pytest.raises(InputError, match=r"of memory.*lower --members"):
        run_craft(make_config(method="paper", search={"members": 100}))
    # One small model fits, but not the way back through its training.
    with pytest.raises(InputError, match=r"of memory.*give --refinements 0"):
        run_craft(make_config(search={"refinements": 1}))
    with pytest.raises(InputError, match=r"of memory.*lower --batch-size"):
        run_craft(make_config(training={"batch_size": 1500}))
