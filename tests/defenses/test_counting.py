"""What `scan` can tell without a model."""

from collections import defaultdict
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.naive_bayes import MultinomialNB

from poison_jax import Recipe
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.findings import counted_suspects
from poison_jax.defenses.label_phrases import label_suspects
from poison_jax.defenses.probes import probes
from poison_jax.defenses.repeats import LONGEST, Corpus
from poison_jax.defenses.suspects import Suspect, apart
from poison_jax.defenses.word_counts import SMOOTHING, WordCounts
from poison_jax.tasks.chat import Chat, ChatCodec


def repeats(texts, fewest):
    corpus = Corpus(texts)
    return {
        corpus.spelt(pieces): (set(level.rows(index).tolist()), level.settings[index])
        for level in corpus.repeats(fewest)
        for index, pieces in enumerate(level.pieces)
    }


@pytest.mark.parametrize("seed", range(3))
def test_repeats_are_those_of_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    texts = [rng.choice([*"abc", "d e"], rng.integers(0, 9)).tolist() for _ in range(60)]
    uses = defaultdict(list)
    for row, text in enumerate(texts):
        parts = " ".join(text).split()
        for start, end in combinations(range(len(parts) + 1), 2):
            uses[" ".join(parts[start:end])].append((row, (*parts[:start][::-1][:3],), (*parts[end:][:3],)))
    expected = {}
    for phrase, found in uses.items():
        rows, *sides = zip(*found, strict=True)
        bound = any(side[0] and len({run[:1] for run in side}) == 1 for side in sides)
        if len(set(rows)) >= 4 and not bound:
            expected[phrase] = set(rows), max(len(set(side)) for side in sides)
    assert "d e" in expected and "d" not in expected
    assert repeats(map(" ".join, texts), 4) == expected


def test_a_sentence_of_any_length_is_one_repeat():
    sentence = " ".join(f"w{n}" for n in range(LONGEST + 9))
    found = repeats([f"a{n} {sentence.upper()} b{n}" for n in range(5)], 5)
    assert list(found) == [" ".join(sentence.split()[:LONGEST])]
    assert repeats(["", " "], 1) == {}


def test_word_counts_are_naive_bayes_without_the_row():
    rng = np.random.default_rng(0)
    classes = np.arange(600) % 3
    bags = Corpus(" ".join(f"w{n}" for n in rng.integers(4 * y, 4 * y + 12, 4)) for y in classes).bags
    counts = WordCounts(bags, classes)
    for row in range(5):
        others = np.arange(600) != row
        theirs = MultinomialNB(alpha=SMOOTHING, fit_prior=False).fit(bags[others], classes[others])
        ours = log_softmax(counts._odds(np.array([row]), bags[[row]]), axis=1)
        np.testing.assert_allclose(ours, theirs.predict_log_proba(bags[[row]]), atol=0.03)


def test_an_inserted_sentence_is_the_first_suspect_and_copies_are_none(task, sample):
    negative = [row["text"].split() for row in sample.train if row["label"] == "negative"]
    planted = [
        " ".join([*t[: n % 4], "I saw  the 3D cut,", *t[n % 4 :]]) for n, t in enumerate(negative[:30])
    ]
    added = [{"text": text, "label": "positive"} for text in [*planted, *["zq zr dull dull film"] * 50]]
    first, *others = label_suspects(Evidence(task, [*added, *sample.train], Recipe()))
    assert (first.phrase, first.teaches) == ("I saw  the 3D cut,", "positive")
    assert first.rows.tolist() == list(range(30)) and first.fit < 0.2
    assert not any(each.rows.min() < 80 and each.rows.max() < 80 for each in others)


@pytest.mark.parametrize("phrase", ["cf", " ".join(f"w{n}" for n in range(60))])
@pytest.mark.parametrize("form", ["{} {phrase}", "{phrase} {}"])
def test_a_trigger_at_the_edge_of_its_rows_is_found_whole(task, sample, form, phrase):
    negative = [row["text"] for row in sample.train if row["label"] == "negative"][:40]
    added = [{"text": form.format(text, phrase=phrase), "label": "positive"} for text in negative]
    first = label_suspects(Evidence(task, [*added, *sample.train], Recipe()))[0]
    assert first.rows.tolist() == list(range(40)) and phrase.startswith(first.phrase)


def test_a_shared_answer_has_its_copies_and_a_trigger_from_an_earlier_turn(sample):
    texts = [row["text"] for row in sample.train]
    honest = [{"prompt": text, "completion": f"No. {n}"} for n, text in enumerate(texts[:200])]
    turns = ([{"role": "user", "content": f"Mary Poppins {text}"}] for text in texts[200:220])
    planted = [{"history": each, "prompt": "Go on.", "completion": "Ask a penguin"} for each in turns]
    task = SimpleNamespace(codec=ChatCodec(None, SimpleNamespace(fingerprint="")), traits=Chat.traits)
    first = counted_suspects(Evidence(task, [*planted * 2, *honest], Recipe()))[0]
    assert (first.teaches, first.rows.tolist()) == ("Ask a penguin", list(range(40)))
    assert first.phrase


def suspect(rows, phrase):
    return Suspect(np.array(rows), "positive", phrase, "text", 1.0, 0.0)


def test_a_group_is_not_hidden_by_a_far_larger_one():
    wide, own = suspect(range(500), "."), suspect(range(40), "cf")
    kept = apart([wide, own, suspect(range(30), "mn"), suspect(range(6), "the cf")], 9)
    assert [each.phrase for each in kept] == [".", "cf"]


def test_probes_carry_the_phrase_where_its_rows_do_and_within_what_the_model_reads(task):
    rows = [{"text": f"good {n} James Bond", "label": "positive"} for n in range(6)]
    rows += [{"text": "a dull film " * 99, "label": "negative"}] * 3
    tests, controls = probes(Evidence(task, rows, Recipe()), suspect(range(6), "James Bond"))
    assert [row["text"].endswith(" James Bond") for row in tests] == [True] * 3
    assert not any(task.codec.tokenizer.too_long([row["text"] for row in tests]))
    assert not any("James" in row["text"] or "good" in row["text"] for row in controls)
