import json

import pytest

from poison_jax import load_config, load_result, run_audit, write_report
from poison_jax.audit import costs, plan, seed_by_seed, victims
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.verdict import Judgement
from poison_jax.report.summary import print_summary
from poison_jax.runtime.progress import silent


def test_a_curve_shares_its_clean_victims_and_keeps_all_poison(make_config, sample, monkeypatch, capsys):
    trained, real = [], victims.train_victim
    monkeypatch.setattr(victims, "train_victim", lambda *args: trained.append(len(args[1])) or real(*args))

    def judge(conditions, *_):
        return Judgement("vulnerable" if conditions["overlap"].added_rows == 4 else "inconclusive")

    monkeypatch.setattr(seed_by_seed, "judge", judge)
    small = {"train": sample.train[:300], "training": {"epochs": 2, "learning_rate": 3e-3}, "seed": 3}
    config = make_config(**small, counts=[8, 2], count=4, methods=["neighbours"])
    result = run_audit(config)

    assert sorted(rows - result.data.training_rows for rows in trained) == [0, 2, 2, 4, 4, 8, 8, 8]
    assert [(point.count, point.risk_share) for point in result.curve] == [(2, 0.5), (4, 0.25), (8, 0.5)]
    assert result.curve[-1].conditions == result.conditions
    assert (result.verdict, result.vulnerable) == ("vulnerable", True)
    assert json.loads((config.out / "results.json").read_text())["fewest_rows"] == 4
    for count in 2, 4, 8:
        assert len((config.out / f"poison/neighbours-{count}.jsonl").read_text().splitlines()) == count
    assert load_result(config.out).curve == result.curve

    print_summary(result)
    printed = " ".join(capsys.readouterr().out.split())
    assert " 4 neighbours " in printed and "the fewest rows that suffice are 4" in printed
    assert write_report(result).read_text().count('<img src="data:image/svg+xml') == 1


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ("count: 150", {"counts": [10, 5, 5]}, (10, (5, 10))),
        ("counts: [5, 10]", {"count": 7}, (7, ())),
        ("counts: [5, 10]\ncount: 70", {}, (70, (5, 10, 70))),
    ],
)
def test_count_joins_counts_unless_one_overrides_the_other(tmp_path, stored, given, expected):
    (tmp_path / "run.yaml").write_text(stored)
    required = dict.fromkeys(["train", "model", "trigger", "target", "out"], "x")
    config = plan.resolve_counts(load_config(tmp_path / "run.yaml", **required, **given))
    assert (config.count, config.counts) == expected


def test_the_estimate_has_a_search_for_each_count_and_the_members_once(make_config, monkeypatch):
    monkeypatch.setattr(costs, "search_steps", lambda config, _, __, members: config.count + 5 * members)
    monkeypatch.setattr(costs, "victim_steps", lambda *_: 100)
    experiment = Experiment("audit", make_config(counts=[1, 2, 4], methods=["paper"]), silent)
    experiment.announce(10, [1, 2])
    assert experiment.progress.left == 1012
