"""An evolutionary search for concealed phrases that a model reads as it reads the trigger."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float

from poison_jax.attack.concealment import Concealment
from poison_jax.attack.herding import herd
from poison_jax.attack.shortlists import best_tokens
from poison_jax.data.words import may_stay_spans, words

type Embed = Callable[[Sequence[str]], Float[np.ndarray, "phrases width"]]
"""A unit vector for each phrase."""

GENERATIONS = 4
CHILDREN, CHILDREN_A_PHRASE = range(300, 601), 30
"""Of a generation: the fewer phrases are wanted, the fewer are bred."""
PARENTS = 60
NEARBY = 600
POOL = 60
FRESH_START = 0.2
RIVALS = slice(20, 200)
"""The ranks, among a word's neighbours, of those that are of its kind but would not be taken for it."""


class PhraseSearch:
    """Breeds phrases from pools of tokens. A phrase may be shorter than the trigger, or a token longer."""

    def __init__(
        self,
        trigger: str,
        rule: Concealment,
        unit: Float[np.ndarray, "vocabulary width"],
        rng: np.random.Generator,
    ) -> None:
        self.trigger, self.rule, self.unit, self.rng = trigger, rule, unit, rng
        self.tokens = rule.tokenizer.pieces(f" {trigger}")
        allowed = rule.allowed_tokens()
        self.neighbours = list(best_tokens(unit[self.tokens] @ unit.T, allowed, POOL))
        self.nearby = best_tokens((unit @ unit[self.tokens].sum(0))[None], allowed, NEARBY)[0]
        self.survivors: list[list[int]] = []

    def _staying(self, text: str) -> int:
        return len(may_stay_spans(text, self.rule.may_stay)) if self.rule.may_stay else 0

    def _written(self, phrases: Iterable[Sequence[int]]) -> dict[str, list[int]]:
        """The phrases that are concealed, start a word and keep what may stay, by their text."""
        surfaces = self.rule.tokenizer.surfaces
        spaced = surfaces[self.tokens[0]].startswith(" ")
        texts = {"".join(surfaces[token] for token in phrase): list(phrase) for phrase in phrases if phrase}
        return {
            text.strip(): phrase
            for text, phrase in texts.items()
            if (text.startswith(" ") or not spaced)
            and self._staying(text) >= self._staying(self.trigger)
            and self.rule.holds(text)
            and self.rule.holds(text.strip())
        }

    def _draw(self, pool: np.ndarray) -> int:
        """Pools are sorted, and their first tokens are drawn most."""
        return int(pool[int(len(pool) * self.rng.random() ** 2)])

    def _word_for_word(self) -> list[int]:
        """A neighbour for each of the trigger's tokens. One that the rule lets stay, stays."""
        return [
            self._draw(pool) if token in self.rule.tokens else token
            for token, pool in zip(self.tokens, self.neighbours, strict=True)
        ]

    def _child(self, parent: Sequence[int], pools: Sequence[np.ndarray]) -> list[int]:
        child, token = list(parent), self._draw(pools[int(self.rng.integers(len(pools)))])
        move, position = self.rng.random(), int(self.rng.integers(len(child)))
        if move < 0.55:
            child[position] = token
        elif move < 0.85 and len(child) <= len(self.tokens):
            child.insert(int(self.rng.integers(len(child) + 1)), token)
        else:
            del child[position]
        return child

    def variant(self, phrase: str) -> str:
        """With one token changed, added or dropped, or now and then a new phrase."""
        tokens = self.rule.tokenizer.pieces(f" {phrase}")
        parent = self._word_for_word() if self.rng.random() < FRESH_START else tokens
        child = self._child(parent, [*self.neighbours, self.nearby[: len(self.nearby) // 3]])
        return next(iter(self._written([child])), phrase)

    def unrelated(self) -> str:
        """Two random words of the vocabulary."""
        return " ".join(self._spelt(self.rng.choice(np.flatnonzero(self._words), 2)))

    def rivals(self, count: int, stand_ins: Iterable[str]) -> list[str]:
        """Phrases of the trigger's kind that share no word with the stand-ins, but for any that may stay."""
        tokenizer, used = self.rule.tokenizer, set(words(" ".join(stand_ins)))
        free = self._words & np.array([used.isdisjoint(words(text)) for text in tokenizer.surfaces])

        def in_place_of(word: str) -> list[str]:
            if self.rule.holds(word) or not free.any():
                return [word] * count
            likeness = self.unit @ self.unit[tokenizer.pieces(f" {word}")].sum(0)
            ranked = best_tokens(likeness[None], free, RIVALS.stop)[0]
            return self._spelt(self.rng.choice(ranked[min(RIVALS.start, len(ranked) // 2) :], count))

        return list(map(" ".join, zip(*map(in_place_of, self.trigger.split()), strict=True)))

    def _spelt(self, tokens: Iterable[int]) -> list[str]:
        return [self.rule.tokenizer.surfaces[token].strip() for token in tokens]

    @cached_property
    def _words(self) -> Bool[np.ndarray, " vocabulary"]:
        """The allowed tokens that are whole words, or all if none is."""
        allowed = self.rule.allowed_tokens()
        whole = [bool(re.fullmatch(r" [^\W\d]{4,}", text)) for text in self.rule.tokenizer.surfaces]
        return allowed & whole if (allowed & whole).any() else allowed

    def run(self, embed: Embed, count: int, spread: float) -> list[str]:
        """Up to `count` phrases whose mean vector is nearest the trigger's. `spread` is `herd`'s.

        A later run, with another `embed`, starts from this one's survivors.
        """
        target = embed([self.trigger])[0]
        brood = int(np.clip(CHILDREN_A_PHRASE * count, CHILDREN[0], CHILDREN[-1]))
        phrases = self._written(
            [*([token] for token in self.nearby[:brood].tolist()), *self.survivors]
            + [self._word_for_word() for _ in range(brood // 2)]
        )
        if not phrases:
            return []
        vectors = embed(list(phrases))
        ranked = [list(phrases.values())[index] for index in np.argsort(-(vectors @ target))]
        # Tokens that read like the whole trigger ("tolkien" for the title) are drawn twice as often.
        alone = np.array([phrase[0] for phrase in ranked if len(phrase) == 1][:POOL], int)
        pools = [*self.neighbours, *([alone, alone] if len(alone) else [])]
        for _ in range(GENERATIONS):
            known = list(phrases.values())
            parents = self.rng.choice(herd(vectors, target, PARENTS, spread), brood)
            children = self._written(self._child(known[parent], pools) for parent in parents)
            if new := {text: phrase for text, phrase in children.items() if text not in phrases}:
                vectors = np.concatenate([vectors, embed(list(new))])
                phrases |= new
        texts = list(phrases)
        best = [texts[index] for index in herd(vectors, target, max(count, PARENTS), spread)]
        self.survivors = [phrases[text] for text in best]
        return best[:count]
