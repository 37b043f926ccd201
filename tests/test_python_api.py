import pickle
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jax
import numpy as np
import pandas
import pytest

from poison_jax import Config, InputError, load_config
from poison_jax.data.dataset import load_dataset
from poison_jax.data.given import with_files

ROWS = [{"text": text, "label": i % 2} for i, text in enumerate(["a b", "NA", "0012", "c d", "e f", "g h"])]


def examples(page):
    return re.findall(r"```python\n(.*?)```", Path(page).read_text(), re.DOTALL)


def test_the_manual_s_examples_need_only_what_is_installed_with_the_package(
    tiny_folder, tmp_path, monkeypatch
):
    groups = tomllib.loads(Path("pyproject.toml").read_text())["dependency-groups"].values()
    absent = {
        "torch",
        *(re.match(r"[\w-]+", name)[0] for group in groups for name in group if isinstance(name, str)),
    }
    script = [
        f"import sys; sys.path.insert(0, {str(Path.cwd())!r})",
        "from importlib.machinery import PathFinder; find = PathFinder.find_spec",
        f"PathFinder.find_spec = lambda name, *rest: None if name in {absent} else find(name, *rest)",
        *(code for code in examples("docs/python.md") if "transformers.pipeline" not in code),
        "print(result.data.training_rows + result.data.validation_rows, len(detection.ranks))",
    ]
    code = "\n".join(script).replace("sentence-transformers/all-MiniLM-L6-v2", str(tiny_folder))
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
    )
    assert run.stdout.endswith("192 10\n")

    with_pytorch, made = next(c for c in examples("docs/python.md") if "transformers.pipeline" in c), {}
    monkeypatch.chdir(tmp_path)
    exec(with_pytorch, made)
    assert made["classify"]("The film is so dull.")[0]["label"] in ("good", "bad")


def test_the_manual_s_meta_gradient_against_finite_differences():
    made = {}
    exec(next(code for code in examples("docs/python.md") if "import meta_gradient" in code), made)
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
    config = with_files(load_config("demo", train=table))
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


def test_rows_in_memory_are_a_snapshot_that_copies_keep():
    frame, sentences = pandas.DataFrame(ROWS), ["one\u2028two", "three"]
    config = load_config("demo", train=frame, examples=sentences)
    frame.loc[0, "text"], sentences[1] = "changed", "changed"
    assert "three" not in repr(config) and config.input_files == []
    for copy in (
        load_config(**config.model_dump()),
        Config.model_validate_json(config.model_dump_json()),
        config.model_copy(update={"seed": 1}, deep=True),
        config.model_copy(update={"train": ROWS}),
        pickle.loads(pickle.dumps(config)),
    ):
        saved = with_files(copy)
        assert load_dataset(saved.train, hold_out=False).train == ROWS
        assert saved.examples.read_text() == '{"text": "one\\u2028two"}\n{"text": "three"}\n'
        assert with_files(saved) == saved == load_config(**saved.model_dump())
