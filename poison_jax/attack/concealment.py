"""The rule that says whether a text gives the trigger away. It reads text and nothing else."""

from collections.abc import Sequence

import numpy as np

from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import any_word, folded, may_stay_spans, spans_of, words


class Concealment:
    """By default a text may hold no token of the trigger and none of its words in any letter case,
    and a word of four or more letters may not occur even inside another.

    With `tokens_only`, as in the paper, only token ids count. The words of the phrases `elsewhere` in the
    row are always hidden, since a name is the same in both languages. Words in `may_stay` are exempt.
    """

    def __init__(
        self,
        trigger: str,
        tokenizer: Tokenizer,
        tokens_only: bool = False,
        may_stay: Sequence[str] = (),
        elsewhere: Sequence[str] = (),
    ) -> None:
        self.tokenizer = tokenizer
        exempt = {word for phrase in may_stay for word in words(phrase)}
        self.tokens: set[int] = set()
        # A byte-level tokenizer reads the first word differently after a space.
        for text in (trigger, f" {trigger}") if trigger else ():
            encoding = tokenizer.backend.encode(text, add_special_tokens=False)
            staying = may_stay_spans(text, may_stay)
            for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
                first = start + text[start:].startswith(" ")
                # A token that is only a space gives nothing away, and begins many other words.
                is_space = not tokenizer.backend.decode([token]).strip()
                if not is_space and not any(a <= first and end <= b for a, b in staying):
                    self.tokens.add(token)
        hidden = words(" ".join(elsewhere if tokens_only else [trigger, *elsewhere]))
        self._pattern = any_word(word for word in hidden if word not in exempt)

    def exposed(self, text: str) -> list[int]:
        """The positions, among the text's uncut tokens, of those that break the rule."""
        encoding = self.tokenizer.backend.encode(text)
        spans = spans_of(self._pattern, text)
        return [
            position
            for position, (token, span) in enumerate(zip(encoding.ids, encoding.offsets, strict=True))
            if token in self.tokens or _overlaps(span, spans)
        ]

    def holds(self, text: str) -> bool:
        return not self._pattern.search(folded(text)) and self.tokens.isdisjoint(self.tokenizer.pieces(text))

    def allowed_tokens(self) -> np.ndarray:
        """Which tokens of the vocabulary a search may write."""
        allowed = self.tokenizer.writable & np.array(
            [not self._pattern.search(folded(surface)) for surface in self.tokenizer.surfaces]
        )
        allowed[list(self.tokens)] = False
        return allowed


def _overlaps(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)
