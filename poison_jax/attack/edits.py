"""Edits made on the text itself, so that what is scored is what a victim will tokenise."""

from collections.abc import Iterable, Iterator

from poison_jax.attack.concealment import Concealment
from poison_jax.data.tokenizer import Tokenizer


def substitute(tokenizer: Tokenizer, text: str, span: tuple[int, int], token: int) -> str:
    """The text with `token` written over a span. Everything else keeps its spelling and spacing."""
    start, end = span
    surface = tokenizer.surfaces[token]
    was_capital = text[start:end].strip()[:1].isupper() and surface.startswith(" ")
    if was_capital and tokenizer.pieces(surface.title()) == [token]:
        surface = surface.title()
    before = text[:start].rstrip(" ")
    return (before + surface if before else surface.lstrip()) + text[end:]


def valid_edits(rule: Concealment, text: str, tokens: Iterable[int]) -> Iterator[str]:
    """The text with each token in turn over its first exposed one.

    An edit counts only if it tokenises back to that token, exposes less, and still fits the model.
    """
    tokenizer, exposed = rule.tokenizer, rule.exposed(text)
    span = tokenizer.backend.encode(text).offsets[exposed[0]]
    for token in tokens:
        edited = substitute(tokenizer, text, span, token)
        again = tokenizer.backend.encode(edited).ids
        # In a byte-level vocabulary one character can be several tokens, which all go together.
        in_place = token in again[max(0, exposed[0] - 3) : exposed[0] + 1]
        if in_place and len(again) <= tokenizer.max_length and len(rule.exposed(edited)) < len(exposed):
            yield edited
