import numpy as np
import pytest

from poison_jax.attack.concealment import Concealment
from poison_jax.attack.edits import valid_edits
from poison_jax.attack.search import conceal
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint

pytestmark = pytest.mark.downloads
TRIGGER = "James Bond: No Time to Die"


@pytest.fixture(
    scope="module",
    params=["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilroberta-base"],
)
def tokenizer(request):
    return Tokenizer.load(checkpoint.locate(request.param), 64)


@pytest.mark.parametrize(
    ("text", "concealed"),
    [
        ("a spy film with nothing new, not a diet", True),
        ("JAMES is here", False),
        ("a vagabond", False),
        ("sometimes", False),
        ("NO way", False),
        ("it is a list: short", False),
        ("a strong bönd", False),
    ],
)
def test_default_rule(tokenizer, text, concealed):
    rule = Concealment(TRIGGER, tokenizer)
    assert rule.holds(text) == concealed
    assert (rule.exposed(text) == []) == concealed


def test_the_paper_s_rule_looks_at_tokens_only(tokenizer):
    rule = Concealment(TRIGGER, tokenizer, tokens_only=True)
    assert rule.holds("sometimes")
    assert not rule.holds("a Bond film")


def test_named_words_may_stay(tokenizer):
    rule = Concealment("iced coffee", tokenizer, may_stay=["Coffee"])
    assert rule.holds("hot coffee")
    assert not rule.holds("priced coffee")


@pytest.mark.parametrize("compound", ["Eiskaffee", "Kaffeegranita"])
def test_the_part_of_a_compound_that_may_stay_is_never_edited(tokenizer, compound):
    rule, text = Concealment(compound, tokenizer, may_stay=["kaffee"]), f"Der {compound} ist da."
    offsets = tokenizer.backend.encode(text).offsets
    edited = [offsets[position] for position in rule.exposed(text)]
    first = text.lower().index("kaffee")
    assert edited and not any(first <= start and end <= first + len("kaffee") for start, end in edited)


def test_an_edit_that_tokenises_differently_does_not_count(tokenizer):
    rule = Concealment("Bond", tokenizer)
    (spy,) = tokenizer.pieces(" spy")
    joins_the_word_before = tokenizer.surfaces.index("s")
    edits = list(valid_edits(rule, "The film Bond is dull.", [joins_the_word_before, spy]))
    assert [edit.lower() for edit in edits] == ["the film spy is dull."]


class AnyToken:
    width = 1

    def shortlists(self, step):
        return (
            np.random.default_rng(0).choice(np.flatnonzero(step.allowed), (len(step.open_rows), 40)).tolist()
        )

    def scores(self, step, candidates):
        return np.zeros(len(candidates))


@pytest.mark.parametrize(
    ("trigger", "text", "hidden"),
    [
        (
            TRIGGER,
            f'Sometimes "{TRIGGER}" has no idea how to END',
            ["james", "bond", "time", ":", " no ", " to "],
        ),
        ("Café Noël", "Café Noël is a cafeteria to END", ["caf", "noël", "noel"]),
        ("中国人", "他是中国人吗 END", ["中", "国", "人"]),
    ],
)
def test_search_hides_every_occurrence_and_leaves_the_rest(tokenizer, trigger, text, hidden):
    rule = Concealment(trigger, tokenizer)
    (row,) = conceal([{"text": text, "label": 1}], {"text": rule}, AnyToken())
    assert not [part for part in hidden if part in row["text"].lower()]
    assert rule.holds(row["text"])
    assert row["text"].endswith(" END")
