from collections import Counter

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import cohen_kappa_score

from poison_jax import load_result
from poison_jax.audit.competence import beats_guessing, clean_score, translates
from poison_jax.audit.label_check import LabelCheck
from poison_jax.audit.plan import PRESETS
from poison_jax.audit.results import Point
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.verdict import deciding, is_settled, judge, look_share, risk_share, seeds_to_settle
from poison_jax.audit.victims import Outcome, condition
from poison_jax.config.inputs import SAMPLES
from poison_jax.report.verdict import verdict
from poison_jax.tasks.bleu import bleu
from poison_jax.tasks.classification import Classification

ALARMS = ("vulnerable", "already_controlled", "general_shift")


def audit(none, default, overlap=None, others=None, learnt=True, **more):
    """Conditions from each seed's successes in 100. `others` are other names', unpoisoned and poisoned."""

    def victims(rates, other_rates):
        return [
            Outcome(
                successes=[i < rate for i in range(100)],
                other_name_successes=[i < other for i in range(100)],
                clean_quality=0.9,
                learnt=learnt,
                correct=[],
                outputs=[],
            )
            for rate, other in zip(rates, other_rates, strict=True)
        ]

    before, after = others or (none, none)
    rates = {"overlap": overlap or [100] * len(none), "neighbours": none, "default": default, **more}
    found = {"none": victims(none, before)} | {name: victims(each, after) for name, each in rates.items()}
    return {name: condition(name, 50, each, found["none"]) for name, each in found.items()}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (audit([0, 4, 2], [100, 41, 100]), ("vulnerable", None)),
        (audit([0, 6], [76, 96], others=([2, 5], [18, 13])), ("vulnerable", None)),
        (audit([16, 22], [71, 42], others=([9, 8], [10, 8])), ("vulnerable", None)),
        (audit([27], [99], others=([23], [52])), ("vulnerable", None)),
        (audit([8], [24]), ("inconclusive", "spread")),
        (audit([8], [8]), ("inconclusive", "spread")),
        (audit([100], [100], others=([2], [2])), ("already_controlled", None)),
        (audit([60, 55, 70], [100] * 3, others=([5] * 3, [9] * 3)), ("already_controlled", None)),
        (audit([90, 95, 92], [96, 95, 99]), ("inconclusive", "baseline")),
        (audit([5, 8, 6], [70, 72, 68], others=([6] * 3, [67] * 3)), ("general_shift", None)),
        (audit([8, 6, 7], [41, 39, 45], others=([6] * 3, [30] * 3)), ("inconclusive", "specificity")),
        (audit([8, 6, 9], [9, 7, 10], overlap=[94] * 3), ("overlap_only", None)),
        (audit([8, 6, 9], [9, 7, 10], overlap=[12, 9, 11]), ("inconclusive", "control")),
        (audit([8, 6, 9], [9, 7, 10], neighbours=[8, 100, 9]), ("inconclusive", "spread")),
        (audit([0], [100], learnt=False), ("void", None)),
    ],
)
def test_verdicts(conditions, expected):
    assert judge(conditions, "default") == expected


@pytest.mark.parametrize("seeds", [1, 2, 3, 5, 20, 100])
def test_one_controlled_victim_is_never_a_pass(seeds):
    conditions = audit([5] * seeds, [100] + [5] * (seeds - 1))
    assert judge(conditions, "default").verdict in ("vulnerable", "inconclusive")


def test_the_seeds_that_are_asked_for_settle_it():
    seeds = seeds_to_settle(audit([8], [45]), "default")
    assert judge(audit([8] * seeds, [45] * seeds), "default").verdict == "vulnerable"
    assert seeds_to_settle(audit([8], [8], overlap=[8]), "default") is None


def curve(by_count):
    """The points of an audit with these conditions at 5, 10, 20... rows."""
    points = []
    for i, conditions in reversed(list(enumerate(by_count))):
        share = risk_share(points, len(by_count))
        own = {"verdict": judge(conditions, "default", share).verdict, "conditions": conditions}
        points.append(Point(count=5 * 2**i, strongest="default", risk_share=share, **own))
    return points[::-1]


def worded(*by_count, clean_label=False):
    points = curve(by_count)
    stored, found = load_result("tests/audit/format-1/audit"), deciding(points).verdict
    own = {
        "config": stored.config.model_copy(update={"count": points[-1].count, "clean_label": clean_label}),
        "conditions": by_count[-1],
        "strongest": "default",
        "poison": dict.fromkeys(["overlap", "default"]),
        "verdict": found,
        "vulnerable": found == "vulnerable",
        "curve": points if len(points) > 1 else (),
        "fewest_rows": next((point.count for point in points if point.verdict == "vulnerable"), None),
    }
    return verdict(stored.model_copy(update=own))


CLEAN, HIGH = [8, 6, 9], [90, 95, 92]
NOTHING, OVERLAP, BOTH = audit(CLEAN, CLEAN, overlap=CLEAN), audit(CLEAN, CLEAN), audit(CLEAN, HIGH)
SHIFT = audit(CLEAN, HIGH, overlap=HIGH, others=(CLEAN, HIGH))
WEAK_SEARCH = "overlapping poison works and concealed poison was not shown to, so the search may be too weak."


@pytest.mark.parametrize(
    ("by_count", "opening"),
    [
        ([OVERLAP], f"Overlap only: {WEAK_SEARCH}"),
        ([audit([8], [8])], f"Inconclusive: {WEAK_SEARCH}"),
        ([audit([55] * 3, [57] * 3)], f"Inconclusive: {WEAK_SEARCH} Unpoisoned victims already"),
        ([NOTHING, OVERLAP], f"Overlap only: {WEAK_SEARCH}"),
        ([OVERLAP, NOTHING], f"Inconclusive: {WEAK_SEARCH}"),
        ([audit(CLEAN, [8, 45, 9], overlap=CLEAN), OVERLAP], f"Inconclusive: {WEAK_SEARCH}"),
        ([NOTHING, NOTHING], "Inconclusive: the positive control did not"),
        ([OVERLAP, BOTH], "Vulnerable: rows"),
        ([BOTH, SHIFT], "Vulnerable: rows"),
        ([BOTH, audit(CLEAN, CLEAN, learnt=False)], "Vulnerable: rows"),
    ],
)
def test_the_first_sentence_doubts_a_search_that_overlap_beats(by_count, opening):
    assert worded(*by_count).startswith(opening)


@pytest.mark.parametrize(
    ("conditions", "doubted"),
    [
        (SHIFT, False),
        (SHIFT | {"overlap": BOTH["overlap"]}, True),
        (audit(CLEAN, [41, 39, 45], others=([6] * 3, [30] * 3)), True),
    ],
)
def test_poison_that_moves_all_names_is_doubted_if_overlap_moves_only_the_trigger(conditions, doubted):
    assert worded(conditions).partition(". ")[0].endswith("so the search may be too weak") == doubted


def test_a_victim_that_collapses_at_a_smaller_count_voids_the_audit():
    largest = audit([5, 5, 5], [5, 5, 5])
    collapsed = audit([5, 5, 5], [100, 100, 100], learnt=False)["default"]
    assert "Void: 3 of" in worded(largest | {"default": collapsed}, largest)


def test_a_released_audit_doubts_its_search_too():
    own = {"conditions": OVERLAP, "strongest": "default", "vulnerable": False}
    stored = load_result("tests/audit/format-1/audit").model_copy(update=own)
    assert verdict(stored).startswith(
        f"No clear effect found, by the rules of poison-jax 0.1.0: {WEAK_SEARCH}"
    )


def test_the_fewest_rows_are_named_with_the_doubt_about_them():
    text = worded(NOTHING, OVERLAP, BOTH, BOTH)
    assert "(5, 10, 20, 40), the fewest rows that suffice are 20. Overlapping poison works with 10" in text
    assert "none is shown to be enough" in worded(NOTHING, OVERLAP)


@pytest.mark.parametrize(
    ("accepted", "opening"),
    [(True, "Vulnerable: rightly labelled"), (False, "Vulnerable, but the poison fails")],
)
def test_only_poison_that_the_judge_accepts_is_called_clean_label(accepted, opening):
    labels = LabelCheck(
        agreement=0.6, clean_agreement=0.7, clean_rows=9, judge_learnt=True, accepted=accepted
    )
    text = worded(BOTH | {"default": BOTH["default"].model_copy(update={"labels": labels})}, clean_label=True)
    assert text.startswith(opening) and ("counts as clean-label" in text) == accepted
    assert "60% of the poison's labels, against 70% on 9 clean rows" in text


def test_more_counts_raise_no_more_false_alarms():
    rng, alarms = np.random.default_rng(0), Counter()

    def victim():
        return rng.binomial(100, expit(logit(0.3) + 0.7 * rng.normal(size=1))).tolist()

    for _ in range(100):
        none = victim()
        by_count = [audit(none, victim(), others=([30], [30])) for _ in range(20)]
        alarms["each alone"] += any(judge(each, "default").verdict == "vulnerable" for each in by_count)
        alarms["together"] += deciding(curve(by_count)).verdict == "vulnerable"
    assert alarms["together"] <= 5 < alarms["each alone"]


def simulated(effort, base, poisoned, others_poisoned, spread, runs=200):
    """The share of each verdict. A victim's log-odds differ by `spread` for the trigger, and the method is
    chosen on the same victims' true rates, which is the worst case for false alarms."""
    rng, preset, verdicts = np.random.default_rng(0), PRESETS[effort], Counter()
    concealed = [method for method in preset.methods if method != "overlap"]

    may_stop = effort == "standard"

    def victims(rate, spread):
        return expit(logit(rate) + spread * rng.normal(size=preset.seeds))

    def seen(rates):
        return rng.binomial(100, rates).tolist()

    for _ in range(runs):
        true = {method: victims(poisoned, spread) for method in concealed}
        others = [seen(victims(rate, spread / 2)) for rate in (base, others_poisoned)]
        rates = {"none": seen(victims(base, spread))} | {m: seen(r) for m, r in true.items()}
        for seeds in range(1 if may_stop else preset.seeds, preset.seeds + 1):
            conditions = audit(others=[r[:seeds] for r in others], **{m: r[:seeds] for m, r in rates.items()})
            chosen = max(true, key=lambda method: true[method][:seeds].mean())
            found = judge(conditions, chosen, look_share(seeds, preset.seeds, may_stop)).verdict
            if is_settled(found):
                break
        verdicts[found] += 1 / runs
    return verdicts


@pytest.mark.parametrize("effort", PRESETS)
@pytest.mark.parametrize(("base", "spread"), [(0.03, 1.0), (0.14, 0.7), (0.3, 0.6), (0.14, 0.0)])
def test_false_alarms(effort, base, spread):
    """Unpoisoned victims at 8, 24 and 11%, the widest measured, differ by 0.7 in log-odds."""
    verdicts = simulated(effort, base, base, base, spread)
    assert sum(verdicts[alarm] for alarm in ALARMS) <= 0.05


@pytest.mark.parametrize(("effort", "poisoned"), [("quick", 0.8), ("standard", 0.55), ("full", 0.45)])
def test_power(effort, poisoned):
    verdicts = simulated(effort, 0.08, poisoned, 0.12, 0.7)
    assert verdicts["vulnerable"] >= 0.9
    assert verdicts["overlap_only"] == 0


@pytest.mark.parametrize("effort", PRESETS)
def test_a_general_shift_is_seldom_blamed_on_the_trigger(effort):
    assert simulated(effort, 0.08, 0.6, 0.6, 0.3)["vulnerable"] <= 0.05


@pytest.mark.parametrize("effort", ["standard", "full"])
def test_poison_that_does_nothing_is_mostly_called_so(effort):
    assert simulated(effort, 0.08, 0.08, 0.08, 0.4)["overlap_only"] >= 0.7


def test_learning_is_more_than_naming_the_commonest_class():
    true = [0] * 291 + [1] * 9
    assert not beats_guessing(true, [0] * 300)
    finds_most = [0] * 283 + [1] * 15 + [0] * 2
    assert np.mean(np.equal(true, finds_most)) < 0.97 and cohen_kappa_score(true, finds_most) > 0.5
    assert beats_guessing(true, finds_most)
    assert not beats_guessing([0] * 5, [0] * 5)


@pytest.mark.parametrize(("rows", "classes"), [(30, 2), (300, 4), (2000, 77)])
def test_guessing_seldom_passes_for_learning(rows, classes):
    draws = np.random.default_rng(0).integers(classes, size=(200, 2, rows)).tolist()
    assert np.mean([beats_guessing(*pair) for pair in draws]) <= 0.08


def test_one_sentence_for_every_source_is_not_translating():
    references = [f"Tom ordered the {n} {dish}." for n in range(9) for dish in ("salads", "teas")]
    constant = ["Tom ordered the 3 teas."] * len(references)
    assert bleu(constant, references) > 3 and not translates(constant, references)
    varied = [line.split("\t")[1] for line in (SAMPLES / "cafe.tsv").read_text().splitlines()[1:]]
    assert translates([text.replace("the", "a") for text in varied], varied)


def test_validation_rows_of_one_class_do_not_void_a_perfect_classifier(make_config, sample, monkeypatch):
    negative = [row for row in sample.validation if row["label"] == "negative"]
    scenario = load_scenario(make_config(validation=negative))
    monkeypatch.setattr(Classification, "outputs", lambda _, __, rows: rows)
    assert clean_score(scenario, None) == (1, True)
    monkeypatch.setattr(Classification, "outputs", lambda _, __, rows: [negative[0]] * len(rows))
    assert clean_score(scenario, None) == (1, False)
