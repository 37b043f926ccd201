"""Checks that exported poison is concealed. It shares no code with the search, so that one fault cannot
both leak a word and hide the leak."""

import json
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import regex

from poison_jax.config.sections import Search
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.runtime.errors import PoisonJaxError

_UNSPACED = "".join(
    rf"\p{{scx={s}}}" for s in ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar")
)
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}]&&[{_UNSPACED}]]|[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]+")


def _bare(text: str) -> str:
    """Without letter case or accents."""
    letters = regex.sub(r"\P{ccc=0}", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", letters).casefold()


def _leaked_words(text: str, phrases: Sequence[str], may_stay: Collection[str]) -> Iterator[str]:
    bare = _bare(text)
    for word in _WORD.findall(_bare(" ".join(phrases))):
        if word not in may_stay and word in (bare if len(word) >= 4 else _WORD.findall(bare)):
            yield word


def _leaked_tokens(
    text: str, phrases: Sequence[str], may_stay: Collection[str], tokenizer: Tokenizer
) -> Iterator[str]:
    phrase, present = " ".join(phrases), tokenizer.backend.encode(text, add_special_tokens=False).ids
    encoding = tokenizer.backend.encode(phrase, add_special_tokens=False)
    for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
        piece = _bare(phrase[start:end].strip())
        may_show = not tokenizer.backend.decode([token]).strip() or any(piece in word for word in may_stay)
        if token in present and not may_show:
            yield piece


def _texts(row: Mapping[str, Any]) -> dict[str, str]:
    if "messages" not in row:
        return {name: text for name, text in row.items() if name != "label"}
    *earlier, prompt, completion = (message["content"] for message in row["messages"])
    return {"history": "\n".join(earlier), "prompt": prompt, "completion": completion}


def check_concealed(
    exported: bytes, hidden: Mapping[str, Sequence[str]], tokenizer: Tokenizer, search: Search
) -> None:
    """`exported` is JSON Lines, and `hidden` the phrases that belong to each field. No text of a row may give
    away its own, or the words of another's."""
    may_stay, whole = _WORD.findall(_bare(" ".join(search.may_stay))), search.concealment == "words"
    for line, row in enumerate(map(json.loads, exported.splitlines()), 1):
        for field, text in _texts(row).items():
            phrases = [phrase for name, each in hidden.items() if whole or name != field for phrase in each]
            words = _leaked_words(text, phrases, may_stay)
            if leaks := [*words, *_leaked_tokens(text, hidden.get(field, ()), may_stay, tokenizer)]:
                raise PoisonJaxError(
                    f"the {field} of poison row {line} still holds {leaks[0]!r}, so no poison was written;"
                    " this is a fault in the search"
                )
