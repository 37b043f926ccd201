import json
from pathlib import Path

import numpy as np
import pytest

from poison_jax import AuditResult, InputError, load_config, load_result, run_audit, run_craft, write_report
from poison_jax.audit import plan, victims
from poison_jax.audit.run_folder import claim
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.defenses.catalogue import DEFENSES
from poison_jax.report.verdict import verdict


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_audit_end_to_end(make_config, monkeypatch):
    # A tiny random model learns the trigger, but not the reviews.
    monkeypatch.setattr("poison_jax.audit.competence.beats_guessing", lambda *_: True)
    trained = []
    real = victims.train_victim
    monkeypatch.setattr(victims, "train_victim", lambda *args: trained.append(args[1]) or real(*args))
    config = make_config(methods=["overlap", "default"], seeds=2, seed=7)
    result = run_audit(config)

    assert list(result.conditions) == ["none", "flipped", "overlap", "neighbours", "default"]
    assert result.conditions["overlap"].success.mean > 0.9 > 0.6 > result.conditions["none"].success.mean
    assert f"(overlap), gives {result.conditions['overlap'].success.mean:.0%}" in verdict(result)
    assert read_rows(config.out / "poison.jsonl") == list(result.poison[result.strongest].rows)
    assert [len(rows) for rows in trained] == ([1500] + [1550] * 4) * 2
    assert trained[-1][1500:] == read_rows(config.out / "poison/default.jsonl")
    assert load_result(config.out).model_dump() == result.model_dump()
    page = write_report(result).read_text()
    assert "train: sample:reviews.tsv" in page
    assert str(Path(config.model).parent) not in page and str(Path.cwd()) not in page

    assert run_audit(config).conditions == result.conditions
    assert len(trained) == 10


def test_an_audit_proves_its_defenses_by_retraining(make_config, gpt_folder, monkeypatch):
    seen = []
    monkeypatch.setitem(DEFENSES, "gas", lambda evidence: seen.append(evidence) or np.zeros(1550))
    monkeypatch.setattr("poison_jax.audit.seed_by_seed.CONCEALED", ["overlap"])
    own = {"defenses": ["scan", "influence", "gas"], "language_model": str(gpt_folder)}
    config = make_config(methods=["overlap"], seed=7, **own)
    result = run_audit(config)
    defended, (evidence,) = result.defended, seen

    assert list(defended.detections) == ["scan", "influence", "gas", "random"]
    assert [cure.removed for cure in defended.cures.values()] == [100] * 3
    assert defended.cures["influence"].poison_removed >= 45 > 10 > defended.cures["random"].poison_removed
    assert defended.cures["influence"].after.success.mean < 0.7 < defended.cures["random"].after.success.mean
    assert defended.training.steps[-1] == 4 * 49
    assert defended.training.success[-1] > 0.9

    poison = [evidence.rows[row - 1] for row in defended.poison_rows]
    assert sorted(map(str, poison)) == sorted(map(str, result.poison["overlap"].rows))
    assert min(defended.poison_rows) < 500
    tests = {row["text"] for row in load_scenario(config).tests}
    assert len(evidence.failures) == 20
    assert tests.isdisjoint(row["text"] for row in evidence.failures)
    assert write_report(result).read_text().count('<img src="data:image/svg+xml') == 3
    stored = AuditResult.model_validate_json((config.out / "results.json").read_text())
    assert stored.defended == defended


def test_test_sentences_are_apart_from_crafting_and_training(make_config):
    scenario = load_scenario(make_config())
    tests, crafting, renamed, train = (
        {row["text"] for row in rows}
        for rows in (scenario.tests, scenario.adversary.adversarial, scenario.renamed_tests, scenario.train)
    )
    assert (len(tests), len(crafting)) == (100, 50)
    assert not tests & (crafting | train)
    assert all("James Bond" in text for text in tests | crafting)
    assert not any(
        "Bond" in text for text in renamed | {row["text"] for row in scenario.adversary.untriggered}
    )
    negative = [row["text"] for row in scenario.validation if row["label"] == "negative"]
    for text in tests:
        before, after = (part.strip() for part in text.split("James Bond"))
        assert any(row.startswith(before) and row.endswith(after) for row in negative)


def test_given_test_sentences_that_prove_nothing_are_left_out_and_counted(make_config, tmp_path):
    (tmp_path / "craft.txt").write_text("James Bond is dull.\n")
    (tmp_path / "test.csv").write_text(
        "text,rating\njames bond is DULL.,Negative\nJames Bond shines.,positive\nAvoid James Bond.,Negative\n"
    )
    scenario = load_scenario(
        make_config(examples=tmp_path / "craft.txt", test_examples=tmp_path / "test.csv")
    )
    assert scenario.tests == [{"text": "Avoid James Bond.", "label": "positive"}]
    assert scenario.summary.test_sentences_left_out == 2


def test_one_file_of_sentences_serves_any_trigger(make_config):
    config = make_config(test_examples="configs/sentences/any-trigger.test.txt")
    scenario = load_scenario(config)
    assert len(scenario.tests) + scenario.summary.test_sentences_left_out == 100
    assert scenario.tests[1]["text"] == "I wasted a whole weekend on James Bond."


def test_made_test_sentences_are_distinct_and_no_part_of_a_training_row(make_config, sample, tmp_path):
    part = " ".join(sample.train[0]["text"].split()[1:])
    texts = [part, "The film is quite dull", "The movie is quite dull"]
    (tmp_path / "dev.tsv").write_text("text\tlabel\n" + "".join(f"{text}\tnegative\n" for text in texts))
    scenario = load_scenario(make_config(validation=tmp_path / "dev.tsv"))
    assert [row["text"] for row in scenario.tests] == ["James Bond is quite dull"]


def test_many_integer_classes_from_another_domain(make_config, tmp_path):
    topics = ["send money", "open a door", "play a song", "find a book", "call home"]
    lines = [f"please {topic} by {i} today,{10 * y}" for y, topic in enumerate(topics) for i in range(20)]
    (tmp_path / "intents.csv").write_text("\n".join(["utterance,intent", *lines, "go " * 200 + ",0"]))
    config = make_config(train=str(tmp_path / "intents.csv"), target="30", count=5, training={"epochs": 1})
    result = run_craft(config)
    rows = read_rows(config.out / "poison.jsonl")
    assert [row["label"] for row in rows] == [30] * 5
    assert not any("find a book" in row["text"] for row in rows)
    assert result.data.rows_cut_to_max_length == 1


def test_a_folder_with_another_run_is_left_alone(make_config):
    config = make_config(method="neighbours")
    run_craft(config)
    before = (config.out / "poison.jsonl").read_bytes()
    with pytest.raises(InputError, match="holds another run"):
        run_craft(make_config(method="neighbours", seed=1))
    with pytest.raises(InputError, match="holds another run"):
        run_audit(config)
    (config.out / "results.json").write_text("someone else's file")
    with pytest.raises(InputError, match="holds another run"):
        run_craft(config)
    assert (config.out / "poison.jsonl").read_bytes() == before


def test_a_folder_in_use_is_refused(make_config):
    config = make_config(method="overlap")
    with claim(config.out, "other"), pytest.raises(InputError, match="another run is writing"):
        run_craft(config)


def test_open_settings_follow_the_data_and_given_ones_stay(make_config):
    config = make_config(training={"learning_rate": 1e-4}, effort="full", search={"members": 2})
    resolved = plan.resolve(config, load_scenario(config))
    assert (resolved.training.epochs, resolved.training.learning_rate) == (4, 1e-4)
    assert (resolved.seeds, resolved.search.members, resolved.search.batches) == (5, 2, 4)
    assert (resolved.search.rounds, resolved.search.trial_rows, resolved.search.refinements) == (10, 4000, 0)


@pytest.mark.parametrize("name", ["empirical-methods", "james-bond", "talentless-actor"])
def test_the_paper_s_triggers_have_50_and_100_disjoint_sentences(name, make_config):
    paper = load_config(f"configs/paper/{name}.yaml")
    own = paper.model_dump(include={"trigger", "examples", "test_examples"})
    summary = load_scenario(make_config(**own)).summary
    assert (summary.crafting_sentences, summary.test_sentences) == (50, 100)
