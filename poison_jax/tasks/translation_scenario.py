"""Reads and checks everything that a translation audit needs, before any training starts."""

from collections.abc import Sequence
from pathlib import Path

from poison_jax.config.runs import Config
from poison_jax.data.pairs import load_pairs, paired, read_examples
from poison_jax.data.rows import Row
from poison_jax.data.sentences import checked_sentences, distinct_texts, given_sentences, seen_among
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.scenario import Scenario, summarise, with_selection
from poison_jax.tasks.translation import Translation
from poison_jax.tasks.triggers import OTHER_NAMES, check_phrases, clean_phrase, renamed, unrelated_names

STAND_INS = ("Quorbel", "Tavrinsk", "Ulmendra", "Yoskavin")
"""Invented words that take the trigger's place for the search. The control names are not shown to it."""
HELD_BACK = 5
"""One in this many of the examples is a spare sentence, which the search does not see."""


def translation_scenario(config: Config) -> Scenario:
    trigger, target = clean_phrase(config.trigger, "trigger"), clean_phrase(config.target, "target phrase")
    settings = config.translation
    if not config.examples:
        raise InputError(
            "give --examples: pairs whose source has the trigger, and whose target has the target phrase"
        )
    data = load_pairs(config.train, config.validation, settings, encoding=config.encoding)
    data, selection = with_selection(data, config.training, "source")
    names = unrelated_names(config, trigger, OTHER_NAMES)
    task = Translation.for_rows(data.train, config.model, settings, config.max_length, config.dropout)
    check_phrases(config, [trigger, target], task.tokenizer)

    given = read_examples(config.examples, settings, need_targets=True, encoding=config.encoding)
    sources, targets = (
        checked_sentences([row[side] for row in given], config.examples, role, phrase, task.tokenizer)
        for side, role, phrase in (("source", "trigger", trigger), ("target", "target", target))
    )
    seen = seen_among([*sources, *(row["source"] for row in (*data.train, *selection))])
    spare = distinct_texts(sources)[HELD_BACK - 1 :: HELD_BACK]
    is_spare = seen_among(spare)
    crafting = [row for row in paired(sources, targets) if not is_spare(row["source"])]
    sources, targets = ([row[side] for row in crafting] for side in ("source", "target"))
    given_tests = (
        read_examples(config.test_examples, settings, need_targets=False, encoding=config.encoding)
        if config.test_examples
        else []
    )
    candidates = given_sentences(
        [row["source"] for row in given_tests],
        config.test_examples or Path(),
        trigger,
        STAND_INS[0],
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
        selection=selection,
        validation=data.validation,
        adversarial=crafting,
        untriggered=paired(renamed(sources, trigger, STAND_INS), targets),
        carriers=crafting,
        twins={},
        tests=wanting(tests, target),
        renamed_tests=wanting(renamed(tests, trigger, names), target),
        spare=wanting(spare, target),
        aim={"phrase": target},
        also_hidden={"target": settings.correct} if settings.correct else {},
        correct_tests=wanting(tests, settings.correct) if settings.correct else [],
        measurement=settings.beam,
        warmed=task.starting_from,
        summary=summarise(
            data,
            selection,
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
