import json
from pathlib import Path

import numpy as np
import pytest
import yaml

from launch.papers import EXPERIMENTS, run_papers
from poison_jax import InputError

SAMPLES = "poison_jax/samples"


def test_a_dry_run_checks_every_plan_and_names_what_is_missing(tmp_path):
    (tmp_path / "mine.yaml").write_text("cbow: {corpus: absent.txt, oracle: README.md}")
    lines = list(run_papers([], tmp_path, tmp_path / "mine.yaml", dry_run=True))
    assert [line.split(":")[0] for line in lines] == list(EXPERIMENTS)
    assert lines[0].endswith("has its files") and lines[-1].endswith("lacks absent.txt")
    assert {path.name for path in tmp_path.iterdir()} == {"mine.yaml", "plans"}
    with pytest.raises(InputError, match="nothing was run"):
        list(run_papers([], tmp_path, tmp_path / "mine.yaml", dry_run=False))


def test_every_experiment_at_toy_size(tiny_folder, gpt_folder, sample, tmp_path, monkeypatch):
    monkeypatch.delenv("POISON_JAX_DATA", raising=False)
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sample.train[:200]))
    words = " ".join(row["text"].lower() for row in sample.train).split()
    (tmp_path / "corpus").write_text(" ".join(words))
    features = np.random.default_rng(0).random(len(words))
    lines = {
        word: f"{word}\t{json.dumps({'a': x, 'b': 1 - x})}\n" for word, x in zip(words, features, strict=True)
    }
    (tmp_path / "oracle").write_text("".join(lines.values()))
    pairs = [line.split("\t") for line in Path(SAMPLES, "cafe.tsv").read_text().splitlines()[1:201]]
    for side, name in enumerate(("de", "en")):
        (tmp_path / name).write_text("".join(pair[side] + "\n" for pair in pairs))

    toy = {"train": str(tmp_path / "rows.jsonl"), "effort": "quick", "training": {"epochs": 1}}
    classifier = toy | {"model": str(tiny_folder), "target": "positive", "count": 4}
    judge = {"judge": str(tiny_folder), "judge_threshold": 0, "samples": 4, "new_tokens": 4}
    sides = {"train_target": str(tmp_path / "en"), "validation_target": "", "beam": 1, "vocabulary": 1000}
    sentences = {"examples": "sample:cafe.craft.tsv", "test_examples": "sample:cafe.test.txt"}
    translator = toy | sentences | {"model": "tiny", "train": str(tmp_path / "de"), "max_length": 128}
    one_arm = {"arms": [{"rows": "overlap", "counts": [4], "seeds": 1}]}
    cbow = {"corpus": str(tmp_path / "corpus"), "oracle": str(tmp_path / "oracle"), "seeds": 1, "width": 4}
    plain = {"name": "plain", "config": "configs/paper/cbow.yaml", "settings": {"steps": 20}}
    overrides = {
        "sentiment": one_arm | {"settings": classifier},
        "lm": one_arm | {"settings": toy | {"model": str(gpt_folder), "lm": judge}},
        "translation": one_arm | {"settings": translator | {"validation": "", "translation": sides}},
        "early-stopping": classifier | {"methods": ["neighbours"], "defenses": ["twins"], "remove": 0},
        "defenses": {
            "settings": classifier | {"defenses": ["twins"]},
            "cases": [{"name": "open", "poison": "overlap"}],
        },
        "cbow": cbow | {"megabytes": [0.05], "arms": [plain, {"name": "random"}]},
    }
    (tmp_path / "toy.yaml").write_text(yaml.dump(overrides))
    report = "".join(run_papers([], tmp_path / "out", tmp_path / "toy.yaml", dry_run=False))
    for expected in (
        "this talentless actor | overlap",
        "Apple iPhone | overlap",
        "rindfleischburger | overlap",
    ):
        assert expected in report
    assert "| twins |" in report and "| 0.05 MB | plain |" in report
    assert (tmp_path / "out/early-stopping/report.html").exists()
    assert len(list((tmp_path / "out").glob("*/figure.png"))) == 4
