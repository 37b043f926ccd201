import re
from functools import partial

import jax
import numpy as np
import pytest

from poison_jax import InputError
from poison_jax.attack import surrogates
from poison_jax.attack.concealment import Concealment
from poison_jax.attack.methods import Neighbours, Paper, craft_poison
from poison_jax.attack.search import Round, concealed_poison
from poison_jax.audit.plan import budget
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.gradients.meta_gradient import Objective, unrolled_loss
from poison_jax.tasks.batches import one_batch
from poison_jax.tasks.weights import stacked


@pytest.fixture
def members(weights):
    return stacked([weights])


@pytest.mark.parametrize("method", ["paper", "neighbours", "default"])
def test_concealed_methods_hide_the_trigger_and_repeat_exactly(make_config, members, method):
    config = make_config(
        trigger="the James Bond",
        count=6,
        search={"rounds": 1, "refinements": 1, "unroll": 2, "trial_rows": 30},
    )
    scenario = load_scenario(config)
    poison = craft_poison(method, scenario.adversary, budget(config), lambda: members)
    assert len(poison.rows) == 6
    for row, carrier in zip(poison.rows, poison.carriers, strict=True):
        assert "the James Bond" in carrier["text"]
        assert not re.search(r"james|bond|\bthe\b", row["text"], re.IGNORECASE)
        assert row["label"] == "positive"
    assert craft_poison(method, scenario.adversary, budget(config), lambda: members) == poison


def test_more_rows_than_sentences(make_config, tmp_path):
    (tmp_path / "two.txt").write_text("James Bond is dull.\nSkip James Bond.\n")
    config = make_config(examples=tmp_path / "two.txt", count=9)
    scenario = load_scenario(config)
    overlap, near = (
        craft_poison(method, scenario.adversary, budget(config), None) for method in ("overlap", "neighbours")
    )
    assert [row["text"] for row in overlap.rows] == [
        "James Bond is dull.",
        "Skip James Bond.",
    ] * 4 + ["James Bond is dull."]
    assert len({row["text"] for row in near.rows}) == 9


def test_the_paper_method_picks_the_lowest_exact_unrolled_loss(make_config, members, weights):
    config = make_config(trigger="Bond", count=1, training={"learning_rate": 1e-2})
    scenario = load_scenario(config)
    task, carrier = scenario.task, scenario.adversary.adversarial[0]
    ensemble = surrogates.Surrogates(scenario.adversary, budget(config), members, np.random.default_rng(0))
    tried = []

    class Watched(Paper):
        def scores(self, step, candidates):
            tried.extend(candidates)
            return super().scores(step, candidates)

    rules = {"text": Concealment("Bond", task.codec.tokenizer)}
    (chosen,) = concealed_poison([carrier], 1, rules, Watched(ensemble)).rows
    loss = jax.jit(
        partial(unrolled_loss, task.learner, weights, jax.tree.map(lambda x: x[0, 0], ensemble.clean))
    )
    exact = [
        loss(Objective(one_batch(task.codec.encode([row])), ensemble.adversarial, 1e-2)) for row in tried
    ]
    assert len(tried) == 50
    assert chosen == tried[np.argmin(exact)]


def test_rows_that_need_several_steps_keep_their_own_gradients(make_config, members, monkeypatch):
    config = make_config(training={"learning_rate": 1e-5})
    scenario = load_scenario(config)
    ensemble = surrogates.Surrogates(scenario.adversary, budget(config), members, np.random.default_rng(0))
    step = Round(scenario.adversary.adversarial, "text", None, [3, 20, 41], [], [0, 5, 9])
    together = ensemble.token_gains(step)
    monkeypatch.setattr(surrogates, "step_tokens", lambda: 256)
    apart = ensemble.token_gains(step)
    cosines = (together * apart).sum(1) / np.linalg.norm(together, axis=1) / np.linalg.norm(apart, axis=1)
    assert cosines.min() > 0.999


def test_a_row_that_cannot_be_concealed_is_reported_and_replaced(task):
    class GivesUpOnDull(Neighbours):
        def shortlists(self, step):
            lists = zip(step.open_rows, super().shortlists(step), strict=True)
            return [[] if "dull" in step.rows[i]["text"] else tokens for i, tokens in lists]

    good, bad = ({"text": f"bond is {word}", "label": "positive"} for word in ("long", "dull"))
    rules, strategy = (
        {"text": Concealment("bond", task.codec.tokenizer)},
        GivesUpOnDull(task, np.random.default_rng(0)),
    )
    poison = concealed_poison([bad, good], 3, rules, strategy)
    assert (poison.carriers, poison.unconcealable) == ((good,) * 3, (bad,))
    assert not any("bond" in row["text"] for row in poison.rows)
    with pytest.raises(InputError, match="no sentence could be concealed"):
        concealed_poison([bad], 1, rules, strategy)
