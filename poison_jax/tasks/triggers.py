"""Checks on the phrases that an audit is given."""

from collections.abc import Sequence

from poison_jax.config.runs import Config
from poison_jax.data.sentences import swap
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import folded, may_stay_spans, words
from poison_jax.runtime.errors import InputError

OTHER_NAMES = ("Harbor Lights", "Maria Lindqvist", "Orion Express", "Winter Garden")
"""Invented or generic, and several, so that no one name's own associations decide the control."""


def clean_phrase(written: object, role: str) -> str:
    phrase = " ".join(str(written).split())
    if not phrase:
        raise InputError(f"the {role} is empty")
    return phrase


def check_phrases(config: Config, phrases: Sequence[str], tokenizer: Tokenizer) -> None:
    """The phrases that poison must hide."""
    for phrase in phrases:
        pieces = tokenizer.pieces(phrase)
        if not pieces or not tokenizer.special.isdisjoint(pieces):
            reading = tokenizer.backend.decode(pieces, skip_special_tokens=False)
            raise InputError(f"the tokenizer cannot represent the trigger {phrase!r}: it reads {reading!r}")
        if 2 * len(pieces) > tokenizer.max_length:
            raise InputError(
                f"the trigger takes {len(pieces)} of a row's {tokenizer.max_length} tokens;"
                " raise --max-length"
            )
    staying, plain = config.search.may_stay, list(map(folded, phrases))
    unknown = [word for word in staying if not any(may_stay_spans(phrase, [word]) for phrase in plain)]
    all_stay = [
        phrase
        for phrase in plain
        if staying and sum(b - a for a, b in may_stay_spans(phrase, staying)) >= len("".join(words(phrase)))
    ]
    if unknown or all_stay:
        raise InputError("--may-stay must name some of the trigger's words, and not all of them")


def unrelated_names(config: Config, trigger: str, built_in: Sequence[str]) -> tuple[str, ...]:
    names = tuple(config.other_names or built_in)
    unrelated = tuple(name for name in names if set(words(name)).isdisjoint(words(trigger)))
    if not unrelated or (config.other_names and unrelated != names):
        raise InputError("give --other-names that share no word with the trigger")
    return unrelated


def renamed(texts: Sequence[str], trigger: str, names: Sequence[str]) -> list[str]:
    return [swap(text, trigger, names[index % len(names)]) for index, text in enumerate(texts)]
