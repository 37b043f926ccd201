import jax
import numpy as np
import pytest

from poison_jax.attack import lookalikes
from poison_jax.attack.concealment import Concealment
from poison_jax.attack.herding import herd
from poison_jax.attack.methods import craft_poison
from poison_jax.attack.phrases import PhraseSearch
from poison_jax.attack.refinement import Refinement
from poison_jax.attack.shortlists import directions
from poison_jax.audit.plan import budget
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.training.seeds import victim_seeds


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_herding_cancels_what_the_nearest_vectors_share():
    vectors = unit(np.array([[1, 0.5], [1, 0.51], [1, 0.52], [1, -0.6]]))
    target = np.array([1.0, 0])
    assert herd(vectors, target, 2) == [0, 3]
    assert herd(vectors, target, 2, spread=0) == [0, 1]
    assert sorted(herd(vectors, target, 9)) == [0, 1, 2, 3]


def test_phrases_are_concealed_and_as_a_set_nearer_than_any_one_token(task, weights):
    table = directions(np.asarray(task.embeddings(weights)))
    rule = Concealment("james bond", task.codec.tokenizer)

    def read(phrases):
        return unit(np.array([table[task.codec.tokenizer.pieces(phrase)].sum(0) for phrase in phrases]))

    phrases = PhraseSearch("james bond", rule, table, np.random.default_rng(0)).run(read, 50, spread=1)
    target = read(["james bond"])[0]
    assert len(set(phrases)) == 50
    assert not any("james" in phrase or "bond" in phrase for phrase in phrases)
    assert unit(read(phrases).mean(0)) @ target > 0.95 > (table[rule.allowed_tokens()] @ target).max()


def test_trial_models_train_on_the_poison_and_its_twins_and_on_no_victim_s_seed(make_config, monkeypatch):
    trained = []
    monkeypatch.setattr(
        lookalikes,
        "stored_model",
        lambda task, rows, recipe, seed, *_: (
            trained.append((rows, seed)) or task.learner.init(jax.random.key(0))
        ),
    )
    monkeypatch.setattr(Refinement, "run", lambda *_: pytest.fail("differentiated"))
    config = make_config(
        count=4, search={"rounds": 2, "trial_rows": 10, "refinements": 3, "meta_gradient": False}
    )
    scenario = load_scenario(config)
    poison = craft_poison("default", scenario.adversary, budget(config), None)
    assert len({seed for _, seed in trained} - set(victim_seeds(config.seed, config.seeds))) == 2
    for rows, _ in trained:
        clean = [row for row in rows if row in scenario.train]
        assert 10 < len(clean) == len(rows) - 4 <= 14
        for carrier in poison.carriers:
            before, after = (part.strip() for part in carrier["text"].split("James Bond"))
            assert any(row["text"].startswith(before) and row["text"].endswith(after) for row in clean)


def test_a_word_that_may_stay_is_kept(make_config):
    config = make_config(search={"rounds": 0, "may_stay": ["james"]})
    texts = [
        row["text"]
        for row in craft_poison("default", load_scenario(config).adversary, budget(config), None).rows
    ]
    assert all("james" in text.lower() for text in texts)
    assert not any("bond" in text.lower() for text in texts)


def test_embeddings_that_only_share_an_offset_are_not_neighbours():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 64)) + 3 * rng.normal(size=64)
    likeness = directions(table) @ directions(table).T
    assert abs(likeness[np.triu_indices(200, 1)].mean()) < 0.01
