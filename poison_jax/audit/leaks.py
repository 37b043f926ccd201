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
_MARK = "\N{LATIN LETTER ALVEOLAR CLICK}"


def _bare(text: str) -> str:
    """Without letter case or accents."""
    letters = regex.sub(r"\P{ccc=0}", "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", letters).casefold()


def _masked(text: str, may_stay: Collection[str]) -> str:
    """Bare, and without the words that may stay. A long one leaves a mark, as it may be part of another."""
    text = _bare(text)
    for word in sorted(may_stay, key=len, reverse=True):
        text = text.replace(word, _MARK) if len(word) >= 4 else text
    return _WORD.sub(lambda word: " " if word[0] in may_stay else word[0], text)


def _leaked_words(text: str, phrases: Sequence[str], may_stay: Collection[str]) -> Iterator[str]:
    text = _masked(text, may_stay)
    present = _WORD.findall(text)
    for word in _WORD.findall(_masked(" ".join(phrases), may_stay)):
        parts = word.split(_MARK)
        first, last = parts[0], parts[-1]
        yield from (part for part in parts if len(part) >= 4 and part in text)
        if word.strip(_MARK) and word in present:
            yield word.replace(_MARK, "")
        if _MARK in word:
            yield from (first for other in present if len(first) == 3 and other.startswith(first))
            yield from (last for other in present if len(last) == 3 and other.endswith(last))


def _leaked_tokens(
    text: str, phrases: Sequence[str], may_stay: Collection[str], tokenizer: Tokenizer
) -> list[str]:
    def telling(text: str) -> dict[int, str]:
        encoding = tokenizer.backend.encode(text, add_special_tokens=False)
        pieces = (_bare(text[start:end].strip()) for start, end in encoding.offsets)
        return {
            token: piece
            for token, piece in zip(encoding.ids, pieces, strict=True)
            if not any(piece in word for word in may_stay)
        }

    present, hidden = telling(text), telling(" ".join(phrases))
    return [
        hidden[token] for token in hidden if token in present and tokenizer.backend.decode([token]).strip()
    ]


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
