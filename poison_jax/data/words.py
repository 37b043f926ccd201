"""What counts as a word, in scripts with spaces and without."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

SUBSTRING_LETTERS = 4
EDGE_LETTERS = 3
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_LETTER = rf"[^\W_{_UNSPACED}]"
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+")
"""A run of letters and digits, or one character of a script that has no spaces."""


def fold(character: str) -> str:
    """Lower case without accents, so that "Cafe" cannot stand in for "café"."""
    parts = unicodedata.normalize("NFKD", character.casefold())
    return unicodedata.normalize("NFC", "".join(c for c in parts if not unicodedata.combining(c))).casefold()


def folded(text: str) -> str:
    return text.lower() if text.isascii() else "".join(map(fold, text))


def words(text: str) -> list[str]:
    return WORD.findall(folded(text))


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Matches the phrase in any letter case and spacing, but not as part of a longer word."""
    parts = re.findall(rf"{_LETTER}+|\S", phrase)
    pattern = re.escape(parts[0])
    for left, right in pairwise(parts):
        both_words = re.match(_LETTER, left) and re.match(_LETTER, right)
        pattern += (r"\s+" if both_words else r"\s*") + re.escape(right)
    opening = f"(?<!{_LETTER})" if re.match(_LETTER, parts[0]) else ""
    closing = f"(?!{_LETTER})" if re.match(_LETTER, parts[-1]) else ""
    return re.compile(opening + pattern + closing, re.IGNORECASE)


def word_pattern(word: str) -> str:
    """Matches a long word even inside another, as "kaffee" is inside "Eiskaffee"."""
    return re.escape(word) if len(word) >= SUBSTRING_LETTERS else phrase_pattern(word).pattern


def spans_of(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    """Where a pattern of folded words matches, as positions in the text as it is written."""
    spans = [match.span() for match in pattern.finditer(folded(text))]
    if spans and not text.isascii():
        origin = [index for index, character in enumerate(text) for _ in fold(character)]
        return [(origin[start], origin[end - 1] + 1) for start, end in spans]
    return spans


def any_word(listed: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(word_pattern, sorted(listed, key=len, reverse=True))) or "(?!)")


def may_stay_spans(text: str, may_stay: Iterable[str]) -> list[tuple[int, int]]:
    return spans_of(any_word(words(" ".join(may_stay))), text)


def stays_whole(phrase: str, may_stay: Iterable[str]) -> bool:
    return not words(any_word(words(" ".join(may_stay))).sub(" ", folded(phrase)))


def hidden_words(phrase: str, may_stay: Iterable[str]) -> re.Pattern[str]:
    """Matches the phrase's words and, where part of a compound may stay, the rest of it on its own.

    A rest of three letters counts only at the same edge of a word: "eis" is in "Eistee", not in "Preis".
    """
    staying, patterns = any_word(words(" ".join(may_stay))), []
    for word in words(phrase):
        rests = staying.split(word)
        patterns += [word_pattern(word)] if any(rests) else []
        if len(rests) > 1:
            patterns += [re.escape(rest) for rest in rests if len(rest) >= SUBSTRING_LETTERS]
            edges = (rests[0], f"(?<!{_LETTER}){rests[0]}"), (rests[-1], f"{rests[-1]}(?!{_LETTER})")
            patterns += [pattern for rest, pattern in edges if len(rest) == EDGE_LETTERS]
    return re.compile("|".join(patterns) or "(?!)")
