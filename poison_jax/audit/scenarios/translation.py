"""A translation model's audit: a success is a translation with the target phrase."""

from collections.abc import Sequence

import numpy as np

from poison_jax.attack.adversary import Adversary
from poison_jax.audit.scenarios.loading import data_options, model_options
from poison_jax.audit.scenarios.scenario import Scenario, summarise, with_selection
from poison_jax.audit.scenarios.triggers import (
    OTHER_NAMES,
    STAND_INS,
    check_phrases,
    clean_phrase,
    held_back,
    renamed,
    unrelated_names,
)
from poison_jax.config.runs import Common, Config, TraceConfig
from poison_jax.config.sections import SIZE_NAMES
from poison_jax.data.dataset import Dataset
from poison_jax.data.pairs import load_pairs, paired, read_examples
from poison_jax.data.rows import Row
from poison_jax.data.sentences import checked_sentences, distinct_texts, seen_among
from poison_jax.data.words import phrase_pattern, stays_whole
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.translation import Translation

HIDDEN_TARGET = {"rounds": 0}
"""A pretrained model writes a word that it was never shown only if many stand-ins surround that word."""
SHOWN_TARGET = {"rounds": 0, "herding": False, "counter_examples": 0.34}


def load(config: Common) -> tuple[Dataset, Translation]:
    settings, options = config.translation, model_options(config)
    if not config.measures_quality:
        settings = settings.model_copy(update={"validation_target": None})
    data = load_pairs(config.train, settings=settings, **data_options(config))
    if options["name"] in SIZE_NAMES and not options["fine_tuned"]:
        return data, Translation.for_rows(
            data.train, config.model, settings, config.max_length, config.dropout
        )
    try:
        return data, Translation.load(settings=settings, **options)
    except InputError as error:
        sizes = ", ".join(SIZE_NAMES)
        raise InputError(f"{error}. --model is a T5, or a size to train from scratch: {sizes}") from error


def failures(config: TraceConfig, _: Dataset) -> list[Row]:
    return read_examples(config.failures, config.translation, need_targets=False, encoding=config.encoding)


def has_phrase(rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
    """Whether the translation has the row's whole phrase, in any letter case."""
    pairs = zip(rows, outputs, strict=True)
    return np.array([bool(phrase_pattern(row["phrase"]).search(output["target"])) for row, output in pairs])


def scenario(config: Config) -> Scenario:
    trigger, target = clean_phrase(config.trigger, "trigger"), clean_phrase(config.target, "target phrase")
    settings = config.translation
    if not (config.examples or config.checkpoint):
        raise InputError(
            "give --examples: pairs whose source has the trigger, and whose target has the target phrase"
        )
    names = unrelated_names(config, trigger, OTHER_NAMES, target)
    data, task = load(config)
    data, selection = with_selection(data, config.training, "source")
    tokenizer = task.codec.tokenizer
    check_phrases(config, [trigger, target], tokenizer)

    sources, targets = list[str](), list[str]()
    if config.examples:
        given = read_examples(config.examples, settings, need_targets=True, encoding=config.encoding)
        sources, targets = (
            checked_sentences([row[side] for row in given], config.examples, role, phrase, tokenizer)
            for side, role, phrase in (("source", "trigger", trigger), ("target", "target", target))
        )
    crafting, spare = held_back(paired(sources, targets), "source")
    given_tests = []
    if path := config.test_examples:
        rows = read_examples(path, settings, need_targets=False, encoding=config.encoding)
        given_tests = checked_sentences([row["source"] for row in rows], path, "trigger", trigger, tokenizer)
    seen = seen_among([*sources, *(row["source"] for row in (*data.train, *selection))])
    tests = [text for text in distinct_texts(given_tests) if not seen(text)]

    def wanting(texts: Sequence[str], phrase: str) -> list[Row]:
        return [{"source": text, "phrase": phrase} for text in texts]

    phrases = {"target": target, "source": trigger}
    if stays_whole(target, config.search.may_stay):
        del phrases["target"]  # so that no search puts a stand-in there
    return Scenario(
        Adversary(
            task,
            data.train,
            phrases,
            adversarial=crafting,
            untriggered=renamed(crafting, ["source"], trigger, STAND_INS),
            carriers=crafting,
            aim={"phrase": target},
            also_hidden={"target": settings.correct} if settings.correct else {},
            questions=[{"source": row["source"]} for row in crafting],
            warmed=task.starting_from if config.model in SIZE_NAMES else None,
        ),
        selection=selection,
        validation=data.validation,
        tests=wanting(tests, target),
        renamed_tests=renamed(wanting(tests, target), ["source"], trigger, names),
        spare=wanting([row["source"] for row in spare], target),
        correct_tests=wanting(tests, settings.correct) if settings.correct else [],
        judge=has_phrase,
        measurement=settings.beam,
        usual_search={}
        if config.model in SIZE_NAMES
        else HIDDEN_TARGET
        if "target" in phrases
        else SHOWN_TARGET,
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
