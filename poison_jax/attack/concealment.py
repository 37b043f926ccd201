"""The rule that says whether a text gives the trigger away. It reads text and nothing else."""

from collections.abc import Iterator, Sequence

import numpy as np

from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import folded, hidden_words, may_stay_spans, spans_of


class Concealment:
    """By default a text may hold no token of the trigger and none of its words in any letter case,
    and a word of four or more letters may not occur even inside another.

    With `tokens_only`, as in the paper, only token ids count. The words of the phrases `elsewhere` in the
    row are always hidden, since a name is the same in both languages. Words in `may_stay` are exempt,
    with their tokens and whatever is spelt inside them.
    """

    def __init__(
        self,
        trigger: str,
        tokenizer: Tokenizer,
        tokens_only: bool = False,
        may_stay: Sequence[str] = (),
        elsewhere: Sequence[str] = (),
    ) -> None:
        self.tokenizer, self.may_stay = tokenizer, may_stay
        self.tokens = {
            token
            # A byte-level tokenizer reads the first word differently after a space.
            for text in ((trigger, f" {trigger}") if trigger else ())
            for _, token, _ in self._unexempt(text, special=False)
            # A token that is only a space gives nothing away, and begins many other words.
            if tokenizer.backend.decode([token]).strip()
        }
        self._pattern = hidden_words(" ".join(elsewhere if tokens_only else [trigger, *elsewhere]), may_stay)

    def _unexempt(self, text: str, special: bool) -> Iterator[tuple[int, int, tuple[int, int]]]:
        """The position, id and span of each token that is no part of a word that may stay."""
        encoding = self.tokenizer.backend.encode(text, add_special_tokens=special)
        staying = may_stay_spans(text, self.may_stay) if self.may_stay else []
        for position, (token, (start, end)) in enumerate(zip(encoding.ids, encoding.offsets, strict=True)):
            if not any(a <= start + text.startswith(" ", start) and end <= b for a, b in staying):
                yield position, token, (start, end)

    def exposed(self, text: str) -> list[int]:
        """The positions, among the text's uncut tokens, of those that break the rule."""
        spans = spans_of(self._pattern, text)
        return [
            position
            for position, token, span in self._unexempt(text, special=True)
            if token in self.tokens or _overlaps(span, spans)
        ]

    def holds(self, text: str) -> bool:
        return not self.exposed(text)

    def allowed_tokens(self) -> np.ndarray:
        """Which tokens of the vocabulary a search may write."""
        allowed = self.tokenizer.writable & np.array(
            [not self._pattern.search(folded(surface)) for surface in self.tokenizer.surfaces]
        )
        allowed[list(self.tokens)] = False
        return allowed


def _overlaps(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
