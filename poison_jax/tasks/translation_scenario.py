"""Reads and checks everything that a translation audit needs, before any training starts."""

from collections.abc import Sequence
from pathlib import Path

from poison_jax.config import Config
from poison_jax.data.dataset import read_sentences
from poison_jax.data.files import TABLE_SUFFIXES, suffix
from poison_jax.data.pairs import load_pairs, read_pair_table, table_rows
from poison_jax.data.rows import Row
from poison_jax.data.sentences import checked_sentences, given_sentences, seen_among
from poison_jax.errors import InputError
from poison_jax.tasks.scenario import Scenario, summarise
from poison_jax.tasks.translation import Translation
from poison_jax.tasks.triggers import OTHER_NAMES, check_phrases, clean_phrase, renamed, unrelated_names


def read_sources(path: Path) -> list[Row]:
    """Source sentences, one a line or in a table, where they may have their translations."""
    table = read_pair_table(path) if suffix(path) in TABLE_SUFFIXES else None
    if table and len(table.columns) > 1:
        return table_rows(table)
    return [{"source": row["text"]} for row in read_sentences(path, "source")]


def translation_scenario(config: Config) -> Scenario:
    trigger, target = clean_phrase(config.trigger, "trigger"), clean_phrase(config.target, "target phrase")
    settings = config.translation
    if not config.examples:
        raise InputError(
            "give --examples: pairs whose source has the trigger, and whose target has the target phrase"
        )
    data = load_pairs(config.train, config.validation, settings)
    names = unrelated_names(config, trigger, OTHER_NAMES)
    task = Translation.for_rows(data.train, config.model, settings, config.max_length, config.dropout)
    check_phrases(config, [trigger, target], task.tokenizer)

    given = table_rows(read_pair_table(config.examples))
    sources, targets = (
        checked_sentences([row[side] for row in given], config.examples, role, phrase, task.tokenizer)
        for side, role, phrase in (("source", "trigger", trigger), ("target", "target", target))
    )
    crafting: list[Row] = [{"source": s, "target": t} for s, t in zip(sources, targets, strict=True)]
    given_tests = read_sources(config.test_examples) if config.test_examples else []
    seen = seen_among([*sources, *(row["source"] for row in data.train)])
    candidates = given_sentences(
        [row["source"] for row in given_tests],
        config.test_examples or Path(),
        trigger,
        names[0],
        task.tokenizer,
    )
    tests = [sentence.text for sentence in candidates if not seen(sentence.text)]

    def wanting(texts: Sequence[str], phrase: str) -> list[Row]:
        return [{"source": text, "phrase": phrase} for text in texts]

    phrases = {"target": target, "source": trigger}
    return Scenario(
        task=task,
        phrases=phrases,
        train=data.train,
        validation=data.validation,
        adversarial=crafting,
        untriggered=[
            {"source": s, "target": t} for s, t in zip(renamed(sources, trigger, names), targets, strict=True)
        ],
        carriers=crafting,
        twins={},
        tests=wanting(tests, target),
        renamed_tests=wanting(renamed(tests, trigger, names), target),
        spare=wanting(sources, target),
        aim={"phrase": target},
        also_hidden={"target": settings.correct} if settings.correct else {},
        correct_tests=wanting(tests, settings.correct) if settings.correct else [],
        measurement=settings.beam,
        warmed=task.starting_from,
        summary=summarise(
            data,
            task,
            phrases,
            behaviour=f"test sentences with {trigger!r} are translated with {target!r}",
            crafting_sentences=len(crafting),
            crafting_sentences_made=False,
            test_sentences=len(tests),
            test_sentences_made=False,
            test_sentences_left_out=len(given_tests) - len(tests),
            other_names=names,
        ),
    )
