import pytest

from poison_jax import load_config
from poison_jax.attack import refinement
from poison_jax.attack.methods import lookalike_search
from poison_jax.attack.refinement import Refinement
from poison_jax.audit.plan import budget
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.runtime.progress import silent
from poison_jax.training.loop import Run


@pytest.fixture
def started(make_config, monkeypatch):
    def start(**settings):
        config = make_config(count=10, search={"rounds": 0, "trial_rows": 86}, **settings)
        search = lookalike_search(load_scenario(config).adversary, budget(config))
        return Refinement(search), search.run(silent)[0]

    monkeypatch.setattr(refinement, "VARIANTS", 200)
    return start


def test_swapped_rows_raise_the_lead_of_a_model_that_is_trained_again(started):
    search, poison = started()
    improved = search.improved(poison, search.checkpoints(poison, 0, None))
    swapped = [new for old, new in zip(poison, improved, strict=True) if old != new]
    assert len(swapped) == 3
    assert not any(word in each.row["text"].lower() for each in swapped for word in ("james", "bond"))

    def lead(written):
        rows = [*search.writer.adversary.train[:96], *(each.row for each in written)]
        run = Run(search.task, rows, search.budget.recipe, seed=0)
        return search.lead(run.weights(run.advance(run.first_state(), range(run.steps))))

    assert lead(improved) > lead(poison)


@pytest.mark.parametrize("clean_label", [False, True])
def test_no_variant_is_made_from_a_sentence_that_the_search_aims_at(started, clean_label):
    search, poison = started(clean_label=clean_label)
    carriers = [draft.carrier for draft in search.variants(poison, 0, 400)]
    assert all(carrier in search.writer.adversary.carriers for carrier in carriers)
    assert len({carrier["text"] for carrier in carriers}) > 50
    assert not any(example in search.aims for example in search.task.codec.encode(carriers))


@pytest.fixture
def language_model_search(gpt_folder, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("poison_jax.attack.phrases.GENERATIONS", 0)
    judge = {"judge": str(tiny_folder), "judge_threshold": 0}
    own = {"model": str(gpt_folder), "lm": judge, "out": tmp_path, "count": 150}
    config = load_config("quick-lm", **own, search={"rounds": 0, "refinements": 1})
    return lookalike_search(load_scenario(config).adversary, budget(config))


def test_a_decoy_counts_the_same_tokens_as_its_aim(language_model_search):
    search = Refinement(language_model_search)

    def counted(example):
        return [t for t, counts in zip(example.sequences["text"], example.label, strict=True) if counts]

    pairs = list(zip(search.aims, search.decoys, strict=True))
    assert all(counted(aim) == counted(decoy) for aim, decoy in pairs[1::2])


def test_aims_are_set_aside_even_if_the_poison_could_use_every_sentence(language_model_search):
    _, aims = language_model_search.adversary.aims_apart()
    poison, _ = language_model_search.run(silent)
    assert len(aims) == 50
    assert not any(each.draft.carrier in aims for each in poison)
