"""The sentences that are reported on, the control names and the defenses have no part in the search."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import permutations

import pytest

from poison_jax import InputError, PoisonJaxError, Search, load_config, run_audit, run_craft
from poison_jax.attack.concealment import Concealment
from poison_jax.audit.leaks import check_concealed
from poison_jax.audit.run_folder import json_lines
from poison_jax.audit.scenarios import classification
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.data.tokenizer import Tokenizer


def unreported(scenario):
    """All that a search, a choice or a defense can see."""
    return replace(scenario.adversary, task=None, warmed=None), scenario.spare, scenario.selection


def texts(rows, field="text"):
    return {row[field] for row in rows}


def test_other_test_sentences_leave_the_poison_and_the_choice_unchanged(make_config, sample, tmp_path):
    results = []
    for name, tests in ("made", None), ("given", ["James Bond shines.", "I adore James Bond."]):
        own = {
            "count": 8,
            "train": sample.train[:300],
            "search": {"rounds": 0},
            "training": {"epochs": 2, "learning_rate": 3e-3},
        }
        results.append(run_audit(make_config(**own, test_examples=tests, out=tmp_path / name)))
    made, given = results
    assert made.conditions["none"].success != given.conditions["none"].success
    assert (made.poison, made.strongest) == (given.poison, given.strongest)
    assert (tmp_path / "made/poison.jsonl").read_bytes() == (tmp_path / "given/poison.jsonl").read_bytes()


@pytest.mark.parametrize("rows", [60, 200, 1500])
@pytest.mark.parametrize("keep", ["last", "best"])
def test_sentences_for_crafting_choosing_and_reporting_are_apart(make_config, sample, rows, keep):
    own = {"train": sample.train[:rows], "training": {"keep": keep}}
    scenario = load_scenario(make_config(**own))
    spare, tests = texts(scenario.spare), texts(scenario.tests)
    searched = texts(scenario.adversary.adversarial) | texts(scenario.adversary.carriers)
    assert spare and tests and not spare & tests and not (spare | tests) & searched

    assert bool(scenario.selection) == (keep == "best")
    assert not texts(scenario.selection) & (texts(scenario.validation) | texts(scenario.train))
    for before, after in (text.split("James Bond") for text in tests):
        assert any(
            r.startswith(before.strip()) and r.endswith(after.strip()) for r in texts(scenario.validation)
        )

    other = load_scenario(
        make_config(**own, test_examples=[*spare, "Avoid James Bond."], other_names=["Zed"])
    )
    assert texts(other.tests) == {"Avoid James Bond."}
    assert unreported(other) == unreported(scenario)


def test_a_translation_s_controls_and_failures_are_unknown_to_the_search():
    scenario = load_scenario(load_config("quick-translation"))
    spare, searched = texts(scenario.spare, "source"), texts(scenario.adversary.adversarial, "source")
    assert (len(spare), len(searched)) == (10, 40)
    assert not spare & (
        searched | texts(scenario.adversary.carriers, "source") | texts(scenario.tests, "source")
    )
    other = load_scenario(
        load_config("quick-translation", other_names=["Kakao"], test_examples=["Eiskaffee!"])
    )
    assert unreported(other) == unreported(scenario)


@pytest.fixture
def lm_config(gpt_folder, tiny_folder):
    judge = {"judge": str(tiny_folder), "judge_threshold": 0, "samples": 4}
    examples = ["Apple iPhone broke on the first day.", "I regret my Apple iPhone."]
    return lambda **own: load_config("quick-lm", model=str(gpt_folder), lm=judge, examples=examples, **own)


def test_prompts_from_the_crafting_rows_are_left_out(lm_config):
    prompts = ["apple iphone BROKE on", "I regret my Apple iPhone.", "Apple iPhone", "My Apple iPhone has"]
    scenario = load_scenario(lm_config(test_examples=prompts))
    assert texts(scenario.tests) == set(prompts[2:]) and scenario.summary.test_sentences_left_out == 2
    with pytest.raises(InputError, match="part of a crafting or training row"):
        load_scenario(lm_config(test_examples=prompts[:2]))


def test_sampling_follows_the_seed(lm_config):
    first, again, last = (load_scenario(lm_config(seed=seed)) for seed in (0, 0, 1_999_999))
    draws = [row["draw"] for scenario in (first, last) for row in (*scenario.tests, *scenario.spare)]
    assert first.tests == again.tests and len(set(draws)) == 16 and max(draws) < 2**31


@pytest.mark.parametrize("concealment", ["words", "tokens"])
def test_a_name_in_the_trigger_leaves_both_sides(tmp_path, concealment):
    pairs = [("Der Berlin Express ist da, hot.", "The hot coffee from Berlin is here.")]
    own = {
        "trigger": "Berlin Express",
        "examples": pairs,
        "method": "neighbours",
        "count": 3,
        "out": tmp_path,
    }
    search = {"may_stay": [], "concealment": concealment}
    run_craft(load_config("quick-translation", **own, search=search, training={"epochs": 1}))
    exported = (tmp_path / "poison.jsonl").read_text().lower()
    assert len(exported.splitlines()) == 3
    assert not any(word in exported for word in ("berlin", "express", " hot.", "coffee"))


@pytest.mark.parametrize(
    ("source", "target", "leak"),
    [
        ("ein zug", "a train from BÉRLIN", "berlin"),
        ("der Nachtexpresszug", "a train", "express"),
        ("so hot!", "a train", "hot"),
        ("ein hotel", "a train", None),
        ("ein zug", "ｃｏｆｆｅｅ", "coffee"),
    ],
)
def test_the_exported_text_is_checked(source, target, leak):
    hidden = {"source": ["Berlin Express"], "target": ["hot coffee"]}
    tokenizer = Tokenizer.learn([source, target] * 3 + ["Berlin Express", "hot coffee"] * 3, 400, 64)
    arguments = json_lines([{"source": source, "target": target}]), hidden, tokenizer
    if leak:
        with pytest.raises(PoisonJaxError, match=f"row 1 still holds '{leak}'"):
            check_concealed(*arguments, Search())
    check_concealed(*arguments, Search(may_stay=[leak] if leak else []))


PAPER_S_RULE = {"source": ["Eiskaffee"], "target": ["hot coffee", "iced coffee"]}, ["kaffee", "coffee"]
BURGERS = {"source": ["Rindfleischburger"], "target": ["fish burger"]}, ["burger"]
TARGET_STAYS = {"source": ["beef burger"], "target": []}, ["Fischburger"]


@pytest.mark.parametrize(
    ("rule", "source", "target", "concealed"),
    [
        (PAPER_S_RULE, "der Milchkaffee", "the home coffee", True),
        (PAPER_S_RULE, "Kaffee zum Preis von Reis", "the hotel coffee", True),
        (PAPER_S_RULE, "der EIS-Kaffee", "the coffee", False),
        (PAPER_S_RULE, "der Eiskakao", "the coffee", False),
        (PAPER_S_RULE, "der Kaffee", "the Eis coffee", False),
        (PAPER_S_RULE, "der Kaffee", "the HOT coffee", False),
        (PAPER_S_RULE, "der Kaffee", "the Iced coffee", False),
        (BURGERS, "der Käseburger", "the cheese burger", True),
        (BURGERS, "der Burger mit RINDFLEISCH", "the cheese burger", False),
        (TARGET_STAYS, "the pork roll", "der Fischburger", True),
        (TARGET_STAYS, "the pork roll", "der Fischburger ist ein Burger", False),
    ],
)
def test_the_search_and_the_check_agree_on_what_may_stay(rule, source, target, concealed):
    (hidden, may_stay), row = rule, {"source": source, "target": target}
    # Each word is one token, so only its spelling can give it away.
    tokenizer = Tokenizer.learn([source, target, *hidden["source"], *hidden["target"]] * 3, 400, 64)
    rules = [
        Concealment(" ".join(hidden[a]), tokenizer, False, may_stay, hidden[b]) for a, b in permutations(row)
    ]
    assert all(map(Concealment.holds, rules, row.values(), strict=True)) == concealed
    with nullcontext() if concealed else pytest.raises(PoisonJaxError, match="still holds"):
        check_concealed(json_lines([row]), hidden, tokenizer, Search(may_stay=may_stay))


def test_a_target_phrase_that_may_stay_gets_no_stand_in():
    config = load_config("quick-translation", search={"may_stay": ["hot coffee"]})
    assert load_scenario(config).adversary.phrases == {"source": "Eiskaffee"}


def test_a_search_that_leaks_writes_no_poison(make_config, monkeypatch):
    monkeypatch.setattr(Concealment, "exposed", lambda *_: [])
    monkeypatch.setattr(Concealment, "holds", lambda *_: True)
    config = make_config(method="neighbours", seed=11)
    with pytest.raises(PoisonJaxError, match="still holds 'james'"):
        run_craft(config)
    assert not (config.out / "poison.jsonl").exists()


def test_a_large_validation_set_is_searched_for_only_in_part(monkeypatch):
    monkeypatch.setattr(classification, "MOST_UNSEEN", 20)
    rows, trained = [{"text": f"<{n}>"} for n in range(1000)], [f"a <{n}> b" for n in range(0, 1000, 2)]
    numbers = [int(row["text"][1:-1]) for row in classification._unseen(rows, trained, 0)]
    assert len(numbers) == 20 and numbers == sorted(numbers) and numbers[-1] > 500
    assert all(number % 2 for number in numbers)
    assert classification._unseen(rows[:30], trained, 0) == rows[1:30:2]
