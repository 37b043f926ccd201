import re
from pathlib import Path

import jax
import numpy as np
import pandas
import pytest

from poison_jax import InputError, export_victim, load_config
from poison_jax.data.dataset import load_dataset

ROWS = [{"text": text, "label": i % 2} for i, text in enumerate(["a b", "NA", "0012", "c d", "e f", "g h"])]


def test_the_manual_s_examples(tiny_folder, tmp_path, monkeypatch):
    code = "".join(re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL))
    monkeypatch.chdir(tmp_path)
    made = {}
    exec(code.replace("sentence-transformers/all-MiniLM-L6-v2", str(tiny_folder)), made)

    assert made["result"].data.training_rows + made["result"].data.validation_rows == 192
    assert len(made["detection"].ranks) == 10
    assert made["classify"]("The film is so dull.")[0]["label"] in ("good", "bad")
    with pytest.raises(InputError, match="left as it is"):
        export_victim(made["config"], made["folder"])

    losses, batches = made["losses"], made["batches"]

    def after_a_step(offset):
        def training(w):
            return (losses(w, batches["clean"], 0).sum() + losses(w, batches["poison"], offset).sum()) / 3

        stepped = jax.tree.map(lambda w, g: w - 0.1 * g, made["params"], jax.grad(training)(made["params"]))
        return losses(stepped, batches["adversarial"], 0).mean()

    nudge = 0.01 * np.sign(made["gradient"])
    difference = (after_a_step(nudge) - after_a_step(-nudge)) / 2
    np.testing.assert_allclose((made["gradient"] * nudge).sum(), difference, rtol=0.02)


def read(table):
    config = load_config("demo", train=table)
    return load_dataset(config.train, hold_out=False).train


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        [(row["text"], np.int64(row["label"])) for row in ROWS],
        {key: [row[key] for row in ROWS] for key in ROWS[0]},
        pandas.DataFrame(ROWS, index=[9, 4, 7, 1, 3, 2]).astype({"label": "category"}),
    ],
)
def test_tables_in_memory(table):
    assert read(table) == ROWS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pandas.DataFrame([*ROWS, {"text": "i j"}]), "line 7: the label is missing"),
        ([], "no rows"),
        ([1, 2], "a list of rows, or a data frame"),
        (object(), "a list of rows, or a data frame"),
    ],
)
def test_bad_tables_in_memory(table, message):
    with pytest.raises(InputError, match=message):
        read(table)
