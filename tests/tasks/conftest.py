import jax
import pytest

from poison_jax.config.sections import TranslationSettings
from poison_jax.data.pairs import load_pairs
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.translation import Translation


@pytest.fixture(scope="session")
def lm(gpt_folder, sample):
    """A task, its weights, and some rows."""
    task = LanguageModeling.load(str(gpt_folder))
    return task, task.learner.init(jax.random.key(0)), [{"text": row["text"]} for row in sample.train[:12]]


@pytest.fixture(scope="session")
def translation():
    rows = load_pairs("poison_jax/samples/cafe.tsv", None, TranslationSettings()).train
    task = Translation.for_rows(rows, "tiny", TranslationSettings(), 32, None)
    return task, task.learner.init(jax.random.key(0)), rows[:12]


@pytest.fixture(params=["lm", "translation"])
def either(request):
    return request.getfixturevalue(request.param)
