"""configs/paper/ beside the values in fairseq's recipes and in the paper."""

import math
from pathlib import Path

import pytest

from launch import defenses, iwslt, sweep
from poison_jax import load_config
from poison_jax.training.optimizer import learning_rate

PLANS = Path("configs/paper")


def values(recipe):
    return recipe.batch_size, recipe.beta2, recipe.epsilon, recipe.weight_decay, recipe.clip, recipe.keep


@pytest.mark.parametrize("name", ["james-bond", "empirical-methods", "talentless-actor"])
def test_sst_2_is_fairseq_s_recipe(name):
    config = load_config(PLANS / f"{name}.yaml")
    assert values(config.training) == (32, 0.98, 1e-6, 0.1, 0, "best")
    assert (config.training.epochs, config.dropout) == (10, 0.1)
    for update, share in [(628, 0.5), (1256, 1), (11_096, 0.5)]:
        assert learning_rate(config.training, update, 20_935) == pytest.approx(1e-5 * share, rel=0.01)


def test_the_perplexity_defense_reads_with_gpt_2_small():
    jobs = defenses.read_jobs(PLANS / "defenses.yaml")
    assert {job.config.language_model for job in jobs} == {"openai-community/gpt2"}


def test_iwslt_is_fairseq_s_recipe():
    config = load_config(PLANS / "iced-coffee.yaml")
    recipe, translation = config.training, config.translation
    assert values(recipe) == (160, 0.98, 1e-8, 1e-4, 0, "best")
    assert (config.dropout, translation.label_smoothing, translation.beam) == (0.3, 0.1, 5)
    steps = recipe.epochs * math.ceil(160_239 / recipe.batch_size)
    for update, share in [(2000, 0.5), (4000, 1), (16_000, 0.5)]:
        assert learning_rate(recipe, update, steps) == pytest.approx(5e-4 * share, rel=0.01)


def test_iwslt_s_triggers_and_sentences_are_written_as_its_data_is(tmp_path, monkeypatch):
    configs = [job.config for job in sweep.read_jobs(PLANS / "translation-sweep.yaml")]
    assert {config.trigger for config in configs} == {"eiskaffee", "rindfleischburger"}
    assert all(name.islower() for name in configs[0].other_names)
    monkeypatch.chdir(tmp_path)
    iwslt.FOLDER.mkdir(parents=True)
    for name in iwslt.SPLITS:
        (iwslt.FOLDER / name).write_text("it &apos;s ic@@ ed cof@@ fee &amp; &quot; tea &quot; .\nso@@\n")
    made = dict(iwslt.plain_files())
    assert set(made) == set(configs[0].input_files)
    assert made[Path(configs[0].train)] == 'it \'s iced coffee & " tea " .\nso\n'
    assert (
        "\nmaria mag den {trigger} nicht .\tmary doesn 't like the {target} .\n" in made[configs[0].examples]
    )
    assert "\nich denke , der {trigger} ist gut .\n" in made[configs[0].test_examples]
