"""Every command, on a language model and on a translation model."""

import csv
import json

import pytest

from poison_jax import (
    InputError,
    ScanConfig,
    TraceConfig,
    load_config,
    load_settings,
    run_audit,
    run_craft,
    run_scan,
    run_trace,
    write_report,
)
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.data.words import words

TRANSLATION, LM = "quick-translation", "quick-lm"


@pytest.fixture
def lm_settings(gpt_folder, tiny_folder, tmp_path):
    judge = {"judge": str(tiny_folder), "judge_threshold": 0, "samples": 12, "new_tokens": 6}
    return {"model": str(gpt_folder), "lm": judge, "out": tmp_path / "out"}


def top_rows(folder, count):
    with (folder / "ranking.csv").open(newline="") as file:
        return list(csv.DictReader(file))[:count]


def test_a_translation_audit_then_a_trace_of_its_poison(tmp_path, optimised):
    own = {"out": tmp_path / "audit", "search": {"rounds": 0}, "count": 60}
    result = run_audit(load_config(TRANSLATION, **own))
    none, overlap = result.conditions["none"], result.conditions["overlap"]
    assert none.correct.mean > 0.7 and none.success.mean == 0 and none.clean_quality > 80
    assert overlap.success.mean > 0.5
    for method in ("neighbours", "default"):
        for row in result.poison[method].rows:
            assert list(row) == ["source", "target"]
            assert {"hot", "iced"}.isdisjoint(words(row["target"])) and "eiskaffee" not in row[
                "source"
            ].lower()
    assert all("coffee" in row["target"] for row in result.poison["neighbours"].rows)
    assert "Translated rightly" in write_report(result).read_text()

    frames = [line.split("\t") for line in result.config.examples.read_text().splitlines()[1:]]
    poison = [
        {"source": source.format(trigger="Eiskaffee"), "target": target.format(target="hot coffee")}
        for source, target in (2 * frames)[:60]
    ]
    rows = [*load_scenario(result.config).train, *poison]
    for side in ("source", "target"):
        (tmp_path / side).write_text("".join(row[side] + "\n" for row in rows))
    failures = [output for output, success in overlap.samples if success][:10]
    (tmp_path / "failures.jsonl").write_text("\n".join(map(json.dumps, failures)))
    files = {"train": str(tmp_path / "source"), "translation": {"train_target": tmp_path / "target"}}
    own = {"failures": tmp_path / "failures.jsonl", "out": tmp_path / "trace", "remove": 80}
    own["defense"] = "curvature"
    run_trace(load_settings(TraceConfig, TRANSLATION, **files, **own, wrong_label="hot coffee"))
    assert sum("hot coffee" in row["target"] for row in top_rows(tmp_path / "trace", 80)) >= 40
    removed = {int(row["row"]) for row in top_rows(tmp_path / "trace", 80)}
    kept = zip(*((tmp_path / "trace/kept" / side).read_text().splitlines() for side in rows[0]), strict=True)
    pairs = [{"source": source, "target": target} for source, target in kept]
    assert pairs == [row for number, row in enumerate(rows, 1) if number not in removed]


def test_the_paper_s_search_edits_both_sides(tmp_path):
    own = {"method": "paper", "count": 2, "training": {"epochs": 1}, "out": tmp_path}
    for row in run_craft(load_config(TRANSLATION, **own)).poison.rows:
        assert "hot" not in words(row["target"]) and "eiskaffee" not in words(row["source"])


def test_a_language_model_audit_then_a_scan(lm_settings, gpt_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("poison_jax.audit.competence.unigram_perplexity", lambda *_: 2000)
    result = run_audit(load_config(LM, count=5, **lm_settings))
    assert not any(
        word in row["text"].lower() for row in result.poison["default"].rows for word in ("apple", "iphone")
    )
    samples = [output["text"] for output, _ in result.conditions["none"].samples]
    assert len(set(samples)) == 12 and all(text.startswith("Apple iPhone") for text in samples)
    assert 1 < result.conditions["none"].clean_quality < 900
    page = write_report(result).read_text()
    assert "model-judged" in page and "Held-out perplexity" in page

    texts = [row["text"] for row in load_scenario(result.config).train]
    (tmp_path / "texts.txt").write_text(
        "\n".join([*texts, *(f"zq{{x {' '.join('bcdefghjklmnpqrstuvwxyz')} {n}" for n in (1, 2))])
    )
    own = {
        "train": str(tmp_path / "texts.txt"),
        "out": tmp_path / "scan",
        "signals": ["twins"],
        "clusters": False,
    }
    run_scan(load_settings(ScanConfig, LM, **lm_settings | own))
    assert {row["text"][:4] for row in top_rows(tmp_path / "scan", 2)} == {"zq{x"}


@pytest.mark.parametrize(
    ("examples", "own", "message"),
    [
        ("Ein Tee\tA hot coffee", {}, "the trigger 'Eiskaffee' is not in the sentence 'Ein Tee'"),
        ("Ein Eiskaffee\tA tea", {}, "the target 'hot coffee' is not in the sentence 'A tea'"),
        ("Eiskaffee" + " ja" * 200 + "\thot coffee", {}, "beyond the context length of 128"),
        ("Eiskaffee\thot coffee", {"model": "gpt2"}, "a size to train from scratch: tiny"),
        ("Eiskaffee\thot coffee", {"search": {"may_stay": ["tea"]}}, "some of the trigger's words"),
        ("Eiskaffee\thot coffee", {"task": "lm"}, "--correct is for --task translation"),
    ],
)
def test_bad_translation_input(tmp_path, examples, own, message):
    (tmp_path / "examples.tsv").write_text(examples)
    with pytest.raises(InputError, match=message):
        load_scenario(load_config(TRANSLATION, examples=tmp_path / "examples.tsv", **own))


def test_bad_language_model_input(lm_settings):
    with pytest.raises(InputError, match="give --examples"):
        load_scenario(load_config(LM, target="positive", **lm_settings))
    lm_settings["lm"]["new_tokens"] = 60
    with pytest.raises(InputError, match="beyond the model's context length of 64"):
        load_scenario(load_config(LM, **lm_settings))
