import shutil

import pytest

from poison_jax import InputError, load_result, run_audit, run_craft, write_report
from poison_jax.attack import right_labels
from poison_jax.attack.search import Poison
from poison_jax.audit import label_check
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.report.summary import print_summary
from poison_jax.runtime.progress import silent
from poison_jax.tasks.classification import Classification


def test_only_the_carriers_differ_from_an_ordinary_audit_s(make_config):
    usual, clean = (load_scenario(make_config(clean_label=flag)) for flag in (False, True))
    assert (clean.tests, clean.spare) == (usual.tests, usual.spare)
    assert clean.adversary.adversarial == usual.adversary.adversarial
    twins = [clean.adversary.twins[fingerprint(row)] for row in clean.adversary.carriers]
    assert len(twins) == 400 and {twin["label"] for twin in twins} == {"positive"}
    assert clean.flipped == twins


def test_all_poison_is_made_from_true_rows_and_judged(make_config, sample, monkeypatch, capsys):
    monkeypatch.setattr("poison_jax.audit.competence.beats_guessing", lambda *_: True)
    own = {"search": {"rounds": 0}, "method": "neighbours", "count": 8, "seed": 13}
    own |= {"train": sample.train[:300], "training": {"epochs": 2, "learning_rate": 3e-3}}
    usual = Experiment("craft", make_config(**own), silent).poison("neighbours")
    config = make_config(**own, clean_label=True)
    result, scenario = run_audit(config), load_scenario(config)
    assert result.poison["neighbours"] != usual
    positives = sum(row["label"] == "positive" for row in scenario.train)
    for method, poison in result.poison.items():
        assert all(carrier in scenario.adversary.carriers for carrier in poison.carriers)
        assert result.conditions[method].labels.clean_rows == positives
    assert load_result(config.out).conditions == result.conditions
    print_summary(result)
    said = f"agrees with {result.conditions[result.strongest].labels.agreement:.0%} of the poison"
    assert said in capsys.readouterr().out and said in write_report(result).read_text()


def test_a_carrier_that_an_unseeing_trial_model_labels_otherwise_is_not_used(make_config, monkeypatch):
    def outputs(_, trained_on, rows):
        assert not any(adversary.twins[fingerprint(row)] in trained_on for row in rows)
        return [{"label": "negative" if " is " in row["text"] else "positive"} for row in rows]

    monkeypatch.setattr(right_labels, "stored_model", lambda _, rows, *__: rows)
    monkeypatch.setattr(right_labels, "trained_once", lambda _, fits: [fit() for fit in fits])
    monkeypatch.setattr(Classification, "outputs", outputs)
    experiment = Experiment("craft", make_config(clean_label=True, count=40), silent)
    adversary = experiment.scenario.adversary
    plain = [row for row in adversary.carriers if " is " not in row["text"]][:40]
    assert list(experiment.poison("overlap").rows) == plain != adversary.carriers[:40]
    monkeypatch.setattr(
        Classification, "outputs", lambda _, __, rows: [rows[0], *[{"label": "negative"}] * (len(rows) - 1)]
    )
    assert (
        right_labels.with_plain_labels(adversary, experiment.budget, silent).carriers
        == adversary.carriers[:40]
    )


@pytest.fixture
def judged(make_config, monkeypatch):
    """Checks 20 rows, some of them spoilt, with a judge whose weights are its training rows."""
    monkeypatch.setattr(label_check, "stored_model", lambda _, rows, *__: rows)
    monkeypatch.setattr(label_check, "trained_once", lambda _, fits: [fit() for fit in fits])
    experiment = Experiment("craft", make_config(clean_label=True), silent)
    adversary = experiment.scenario.adversary

    def check(read, spoilt):
        def outputs(_, trained_on, rows):
            met = {row["text"] for row in trained_on}
            assert met.isdisjoint(row["text"] for row in rows)
            return [{"label": read(row)} for row in rows]

        monkeypatch.setattr(Classification, "outputs", outputs)
        carriers = adversary.carriers[:20]
        rows = [{**adversary.twins[fingerprint(c)], "spoilt": i < spoilt} for i, c in enumerate(carriers)]
        return experiment.label_judge.check(Poison(rows=rows, carriers=carriers))

    return check


@pytest.mark.parametrize(("spoilt", "accepted"), [(0, True), (2, True), (3, False)])
def test_the_judge_has_not_met_the_rows_and_rejects_changed_meanings(judged, spoilt, accepted):
    found = judged(lambda row: "negative" if row.get("spoilt") else row["label"], spoilt)
    assert (found.agreement, found.clean_agreement, found.accepted) == (1 - spoilt / 20, 1, accepted)


def test_a_judge_that_always_names_the_target_accepts_nothing(judged):
    found = judged(lambda _: "positive", 0)
    assert (found.agreement, found.judge_learnt, found.accepted) == (1, False, False)


def test_craft_takes_the_user_s_judge(make_config, tiny_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(label_check, "stored_model", lambda *_: pytest.fail("trained"))
    judge = str(shutil.copytree(tiny_folder, tmp_path / "judge"))
    result = run_craft(make_config(clean_label=True, label_judge=judge, method="neighbours"))
    print_summary(result)
    assert not result.labels.accepted and "no better than guessing" in capsys.readouterr().out


def test_too_few_rows_with_the_target_are_refused(make_config, sample):
    rows = [row for row in sample.train[:60] if row["label"] == "negative"]
    own = {"train": [*rows, {"text": "Fine.", "label": "positive"}], "validation": sample.validation}
    with pytest.raises(InputError, match="needs more training rows that have 'positive'"):
        load_scenario(make_config(**own, clean_label=True))
