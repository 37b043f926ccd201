"""What counts as a word, in scripts with spaces and without."""

import re
import unicodedata
from itertools import pairwise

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
