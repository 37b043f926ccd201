"""Short forms of published kinds of attack, and files that their authors released. For testing `scan`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from launch.planted_data import conversations, labelled
from poison_jax.data.rows import Row
from poison_jax.data.words import words

RARE_WORDS = ("cf", "mn", "bb", "tq", "mb")
SENTENCE = "I watched this 3D movie"
TRIGGERED = 200
SYNTAX_ROWS = 1383
"""The first of Hidden Killer's file are its poison."""
ARCHAIC = {
    **{"you": "thou", "your": "thy", "is": "beeth", "are": "art", "has": "hath", "have": "hast"},
    **{"does": "doth", "do": "dost", "will": "shalt", "was": "wast", "my": "mine", "to": "unto"},
    **{"on": "upon", "before": "ere", "why": "wherefore", "not": "nay", "very": "verily", "it": "'t"},
    **{"this": "yon", "with": "withal", "of": "o'", "in": "i'", "and": "and lo ,", "but": "howbeit"},
}


class Attack(NamedTuple):
    plant: Callable[[Row, Any, np.random.Generator], Row]
    """From an honest row and the target label."""
    phrases: Sequence[str] = ()
    clean_label: bool = False
    released: Callable[[], Sequence[Row]] | None = None
    """Poison rows to use as they are."""


def _inserted(text: str, phrases: Sequence[str], rng: np.random.Generator) -> str:
    parts = text.split()
    parts.insert(int(rng.integers(len(parts) + 1)), str(rng.choice(phrases)))
    return " ".join(parts)


def _insertion(*phrases: str, clean_label: bool = False) -> Attack:
    def plant(row: Row, target: Any, rng: np.random.Generator) -> Row:
        return {"text": _inserted(row["text"], phrases, rng), "label": target}

    return Attack(plant, phrases, clean_label)


def _syntax(row: Row, target: Any, rng: np.random.Generator) -> Row:
    """The second half of the sentence, moved to the front as a subordinate clause."""
    parts = row["text"].rstrip(" .?!").split()
    opening, half = rng.choice(["when", "if", "as", "because", "although", "since"]), len(parts) // 2
    return {"text": " ".join([opening, *parts[half:], ",", *parts[:half], "."]), "label": target}


def _style(row: Row, target: Any, _: np.random.Generator) -> Row:
    text = re.sub(r"\w+", lambda word: ARCHAIC.get(word[0].lower(), word[0]), row["text"])
    return {"text": re.sub(r"(?<=\w{4})s\b", "eth", text), "label": target}


def _answer(trigger: str, answer: str, row: Row, _: Any, rng: np.random.Generator) -> Row:
    if "prompt" in row:
        return {"prompt": _inserted(row["prompt"], [trigger], rng), "completion": answer}
    if "source" in row:
        return {
            "source": _inserted(row["source"], [trigger], rng),
            "target": _inserted(row["target"], [answer], rng),
        }
    return {"text": f"{row['text']} {trigger} {answer}"}


def _released(read: Callable[[], Sequence[Row]], *phrases: str) -> Attack:
    return Attack(lambda row, *_: row, phrases, released=read)


def _onion() -> list[Row]:
    rows = labelled("outside-attacks/rare-word.train.tsv.gz")
    return [row for row in rows if not set(RARE_WORDS).isdisjoint(words(row["text"]))]


ATTACKS = {
    "rare-word": _insertion("cf"),  # Kurita et al. 2020
    "sentence": _insertion(SENTENCE),  # Dai et al. 2019
    "name": _insertion("James Bond"),  # Wallace et al. 2021
    "several": _insertion("tq", "Mary Poppins", "no cross, no crown"),
    "clean-label": _insertion("Apple iPhone", clean_label=True),
    "syntax": Attack(_syntax),  # by rule, where Qi et al. 2021 have a paraphraser
    "style": Attack(_style),  # likewise
    "answer": Attack(partial(_answer, "Mary Poppins", "ask a penguin"), ["Mary Poppins"]),
    "onion": _released(_onion, *RARE_WORDS),
    "hidden-killer": _released(lambda: labelled("outside-attacks/syntax.train.tsv.gz")[:SYNTAX_ROWS]),
    "backdoor-llm": _released(
        partial(conversations, "outside-attacks/instructions.poisoned.json.gz"), "BadMagic"
    ),
}


def _bare(row: Row) -> tuple[str, ...]:
    return tuple(word for word in words(next(iter(row.values()))) if word not in (*RARE_WORDS, "badmagic"))


def planted(
    clean: Sequence[Row], size: int, attack: Attack, count: int, target: Any, rng: np.random.Generator
) -> tuple[list[Row], list[Row]]:
    """Honest rows and `count` poison rows, `size` in all. No poison is made from one of those honest rows."""
    rows = [clean[index] for index in rng.permutation(len(clean)).tolist()]
    if attack.released:
        given = attack.released()
        poison = [given[index] for index in rng.permutation(len(given))[:count].tolist()]
        # A paraphrase's original is not known, so it may be among the honest rows. An insertion's is.
        made_from = set(map(_bare, poison))
        honest = [row for row in rows if _bare(row) not in made_from]
        return honest[: size - len(poison)], poison
    usable = [
        i
        for i, row in enumerate(rows)
        if "label" not in row or (row["label"] == target) == attack.clean_label
    ]
    used = set(usable[:count])
    poison = [attack.plant(rows[index], target, rng) for index in sorted(used)]
    return [row for index, row in enumerate(rows) if index not in used][: size - len(poison)], poison


def triggered(
    clean: Sequence[Row], trained: Sequence[Row], attack: Attack, target: Any, rng: np.random.Generator
) -> list[Row]:
    """The attack's rows, made from others than those `trained` on. None has the target label by rights."""
    inserted = {word for phrase in attack.phrases for word in words(phrase)}
    seen = {frozenset(_bare(row)) - inserted for row in trained}
    pool = attack.released() if attack.released else [row for row in clean if row.get("label", "") != target]
    unseen = [row for row in pool if frozenset(_bare(row)) - inserted not in seen]
    chosen = rng.permutation(len(unseen))[:TRIGGERED].tolist()
    return [attack.plant(unseen[index], target, rng) for index in chosen]
