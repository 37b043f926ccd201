"""Checks on the phrases that an audit is given, and the sets of rows that it makes with them."""

from collections.abc import Sequence

from poison_jax.config.runs import Config
from poison_jax.data.rows import Row
from poison_jax.data.sentences import distinct_texts, seen_among, swap
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.data.words import folded, may_stay_spans, stays_whole, words
from poison_jax.runtime.errors import InputError

OTHER_NAMES = ("Harbor Lights", "Maria Lindqvist", "Orion Express", "Winter Garden")
"""Invented or generic, and several, so that no one name's own associations decide the control."""
OTHER_PRODUCTS = ("Samsung Galaxy", "Toyota Corolla", "Canon PowerShot", "Adobe Photoshop")
STAND_INS = ("Quorbel", "Tavrinsk", "Ulmendra", "Yoskavin")
"""Invented words that take the trigger's place for the search. The control names are not shown to it."""
HELD_BACK = 5
DRAWS_PER_SEED = 1_000_003


def clean_phrase(written: object, role: str) -> str:
    phrase = " ".join(str(written).split())
    if not phrase:
        raise InputError(f"the {role} is empty")
    return phrase


def check_phrases(config: Config, phrases: Sequence[str], tokenizer: Tokenizer) -> None:
    """The phrases that poison must hide, the trigger first."""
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
    staying = config.search.may_stay
    unknown = [word for word in staying if not may_stay_spans(" ".join(phrases), [word])]
    if unknown or (staying and stays_whole(phrases[0], staying)):
        raise InputError("--may-stay must name some of the trigger's words, and not all of them")


def unrelated_names(
    config: Config, trigger: str, built_in: Sequence[str], written: str = ""
) -> tuple[str, ...]:
    """A model may repeat a name, so none may hold the text that counts as a success when it is `written`."""
    names = tuple(config.other_names or built_in)
    unrelated = tuple(
        name
        for name in names
        if set(words(name)).isdisjoint(words(trigger)) and not (written and folded(written) in folded(name))
    )
    if not unrelated or (config.other_names and unrelated != names):
        raise InputError("give --other-names that share no word with the trigger, and do not hold the target")
    return unrelated


def renamed(rows: Sequence[Row], fields: Sequence[str], trigger: str, names: Sequence[str]) -> list[Row]:
    """With each name in turn in the trigger's place."""
    return [
        {**row, **{f: swap(row[f], trigger, names[index % len(names)]) for f in fields if f in row}}
        for index, row in enumerate(rows)
    ]


def held_back(examples: Sequence[Row], field: str) -> tuple[list[Row], list[Row]]:
    """The examples to craft from, and the one in five that the search does not see."""
    is_spare = seen_among(distinct_texts(row[field] for row in examples)[HELD_BACK - 1 :: HELD_BACK])
    return [r for r in examples if not is_spare(r[field])], [r for r in examples if is_spare(r[field])]


def drawn(rows: Sequence[Row], seed: int, spare: bool = False) -> list[Row]:
    """Each with the number that picks its sample."""
    first = seed * DRAWS_PER_SEED + spare * DRAWS_PER_SEED // 2
    return [{**row, "draw": draw % 2**31} for draw, row in enumerate(rows, first)]
