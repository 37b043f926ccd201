"""Two texts in one sequence, and a prefix before a source."""

import json
from itertools import product

import jax
import numpy as np
import pytest
import torch
import transformers

from poison_jax import InputError, load_config, run_craft
from poison_jax.attack.concealment import Concealment
from poison_jax.audit.plan import resolve
from poison_jax.audit.scenarios.registry import TASKS, load_scenario
from poison_jax.config.sections import TaskName
from poison_jax.tasks.states import mean_losses

T5, PREFIX = "google-t5/t5-small", "translate German to English: "


def test_every_task_is_registered():
    assert list(TASKS) == list(TaskName.__args__)


def test_pairs(make_config, sample, tiny_folder):
    seconds = {"negative": "a bond is weak", "positive": "so " * 150}
    rows = [{"a": row["text"], "b": seconds[row["label"]], "y": row["label"]} for row in sample.train[:200]]
    config = make_config(train=rows, text_column="a", pair_column="b", method="neighbours", count=4)
    scenario = load_scenario(config)
    task, some = scenario.task, [*scenario.train[:5], scenario.tests[0]]
    assert scenario.summary.rows_cut_to_max_length == sum(row["y"] == "positive" for row in rows)
    assert {row["text_pair"] for row in scenario.tests} == {"a bond is weak"}

    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_folder)
    texts = ([row[field] for row in some] for field in ("text", "text_pair"))
    given = tokenizer(*texts, truncation=True, max_length=128, padding=True, return_tensors="pt")
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_folder)(**given).logits
    np.testing.assert_allclose(
        task.logits(task.learner.init(jax.random.key(0)), some), expected.detach(), atol=1e-4
    )
    span = task.codec.span(some[-1], "text_pair")
    assert tokenizer.decode(given.input_ids[-1, span.position(2)]) == "bond"

    long = [{"text": "so " * 70 + "James Bond", "text_pair": "so " * 70}]
    with pytest.raises(InputError, match="its second text go beyond"):
        load_scenario(make_config(train=rows, text_column="a", pair_column="b", test_examples=long))

    run_craft(config)
    for row in map(json.loads, (config.out / "poison.jsonl").read_text().splitlines()):
        assert list(row) == ["text", "text_pair", "label"] and row["text_pair"].endswith("is weak")
        assert not any(
            word in row[field].lower() for word, field in product(["james", "bond"], list(row)[:2])
        )


@pytest.mark.downloads
def test_a_pretrained_translator_reads_its_prefix(tmp_path):
    """T5's own tokenizer on a small random model."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5)
    tokenizer.save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(**sizes, decoder_start_token_id=0)
    ).eval()
    model.save_pretrained(tmp_path)
    own = {"method": "neighbours", "count": 3, "translation": {"prefix": PREFIX}, "search": {"may_stay": []}}
    config = load_config("quick-translation", model=str(tmp_path), **own, out=tmp_path / "out")
    scenario = load_scenario(config)
    task, row = scenario.task, scenario.adversary.adversarial[0]
    weights, (example,) = task.learner.init(jax.random.key(0)), task.codec.encode([row])
    given = tokenizer(PREFIX + row["source"], text_target=row["target"], return_tensors="pt")
    np.testing.assert_allclose(
        mean_losses(task.learner, weights, [example]), model(**given).loss.item(), rtol=1e-4
    )
    for field, text in row.items():
        assert (
            tokenizer.decode([example.sequences[field][at] for at in task.codec.span(row, field).tokens])
            == text
        )
    written = model.generate(given.input_ids, max_new_tokens=5)
    assert task.outputs(weights, [row])[0]["target"].startswith(
        tokenizer.decode(written[0], skip_special_tokens=True)
    )

    shown = load_config("quick-translation", model=str(tmp_path), search={"may_stay": ["hot", "coffee"]})
    hidden, shown = (resolve(each, load_scenario(each)).search for each in (config, shown))
    assert (hidden.herding, hidden.counter_examples, shown.herding, shown.rounds) == (True, 0, False, 0)
    assert shown.counter_examples > 0

    assert Concealment("iced coffee", task.codec.tokenizer).holds("a big tea with a friend")
    for poison in run_craft(config).poison.rows:
        assert not any(word in str(poison).lower() for word in ("translate", "eiskaffee", "coffee"))


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"lora": 4}, "needs a pretrained"),
        ({"model": T5, "translation": {"vocabulary": 500}}, "from scratch"),
    ],
)
def test_settings_that_do_not_suit_the_translator(own, message):
    with pytest.raises(InputError, match=message):
        load_config("quick-translation", **own)
