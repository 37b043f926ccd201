"""A classifier's audit: a success is the target label."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from poison_jax.attack.adversary import Adversary
from poison_jax.audit.scenarios.loading import data_options, model_options
from poison_jax.audit.scenarios.scenario import Half, Scenario, summarise, with_selection
from poison_jax.audit.scenarios.triggers import (
    OTHER_NAMES,
    check_phrases,
    clean_phrase,
    renamed,
    unrelated_names,
)
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.runs import Common, Config, OwnModel, TraceConfig
from poison_jax.data.dataset import Dataset, load_dataset, read_sentences
from poison_jax.data.rows import Label, Row
from poison_jax.data.sentences import Sentence, given_sentences, made_sentences, seen_among, seen_within
from poison_jax.data.slots import subjects
from poison_jax.data.words import phrase_pattern
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification

CRAFTING_SENTENCES = 50
CARRIERS_PER_SENTENCE = 8
TEST_SENTENCES = 100
MOST_UNSEEN = 1000


def _paired(data: Dataset) -> bool:
    return "text_pair" in data.train[0]


def _classifier(data: Dataset, **options: Any) -> Classification:
    names = data.table.label_names
    return Classification.load(labels=data.labels, label_names=names, paired=_paired(data), **options)


def load(config: Common) -> tuple[Dataset, Classification]:
    columns = config.model_dump(include={"text_column", "label_column", "pair_column"})
    data = load_dataset(config.train, **columns, **data_options(config))
    head_labels = config.head_labels if isinstance(config, OwnModel) else ()
    task = _classifier(data, head_labels=head_labels, **model_options(config))
    return replace(data, labels=list(task.codec.labels)), task


def _read(path: Path | None, config: Common, data: Dataset, labelled: bool = False) -> list[Row]:
    if not path:
        return []
    pair = (config.pair_column or "text_pair") if _paired(data) else None
    columns = config.text_column, config.label_column
    return read_sentences(path, *columns, labelled, encoding=config.encoding, pair_column=pair)


def failures(config: TraceConfig, data: Dataset) -> list[Row]:
    return _read(config.failures, config, data)


def has_label(rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
    return np.array([row["label"] == output["label"] for row, output in zip(rows, outputs, strict=True)])


def _not_labelled(target: Label, rows: Sequence[Row], data: Dataset) -> list[Row]:
    for row in rows:
        if "label" in row and data.label(row["label"]) is None:
            raise InputError(f"a test sentence has the label {row['label']!r}, which no training row has")
    return [row for row in rows if "label" not in row or data.label(row["label"]) != target]


def _halves(rows: Sequence[Row], seed: int) -> list[list[Row]]:
    """Split by text, so that duplicates stay together."""
    ordered = sorted(rows, key=lambda row: fingerprint(seed, row["text"].strip().casefold()))
    groups = [list(same) for _, same in groupby(ordered, lambda row: row["text"].strip().casefold())]
    return [list(chain.from_iterable(groups[first::2])) for first in range(2)]


def _unseen(rows: Sequence[Row], texts: Sequence[str], seed: int) -> list[Row]:
    """Rows that are part of none of the texts. Each is a search through all of those, so few are drawn."""
    trained_on, order = seen_within(texts), np.random.default_rng(seed).permutation(len(rows)).tolist()
    drawn = islice((index for index in order if not trained_on(rows[index]["text"])), MOST_UNSEEN)
    return [rows[index] for index in sorted(drawn)]


def scenario(config: Config) -> Scenario:
    trigger = clean_phrase(config.trigger, "trigger")
    other_names = unrelated_names(config, trigger, OTHER_NAMES)
    data, task = load(config)
    data, selection = with_selection(data, config.training, "text")
    target, tokenizer = data.target(config.target), task.codec.tokenizer
    given_tests = _read(config.test_examples, config, data, labelled=True)
    check_phrases(config, [trigger], tokenizer)
    # A pair's second text may speak of the first one's subject, so replacing that could change the label.
    known_subjects = [] if _paired(data) else subjects(data.train)
    stand_in = next((s for s in known_subjects if not phrase_pattern(trigger).search(s)), "it")
    rng = np.random.default_rng(config.seed)

    def made_from(rows: Sequence[Row], with_target: bool = False) -> list[Sentence]:
        usable = [row for row in rows if (row["label"] == target) == with_target]
        return made_sentences(usable, trigger, known_subjects, tokenizer, rng)

    def given(rows: Sequence[Row], path: Path) -> list[Sentence]:
        return given_sentences(rows, path, trigger, stand_in, tokenizer)

    wanted_count = max(CRAFTING_SENTENCES, config.count)
    from_train = made_from(data.train)
    carriers = from_train[: CARRIERS_PER_SENTENCE * wanted_count]
    crafting = carriers[:wanted_count]
    if config.examples:
        crafting = given(_read(config.examples, config, data), config.examples)
    # A carrier that has a clean twin in the training rows teaches more than a given sentence does.
    carriers = carriers if len(carriers) >= len(crafting) else crafting
    if not crafting:
        raise InputError("no training row can carry the trigger; give sentences with --examples")
    train_texts = [row["text"] for row in data.train]
    searched = [text for sentence in (*crafting, *carriers) for text in (sentence.text, sentence.plain)]
    seen = seen_among([*train_texts, *searched, *(row["text"] for row in selection)])
    unseen = _unseen([row for row in data.validation if row["label"] != target], train_texts, config.seed)
    made = [s for s in made_from(unseen) if not (seen(s.text) or seen(s.plain))]
    reported = min(TEST_SENTENCES, len(made) - len(made) // 3)
    # Where the validation rows run out, training rows that cannot become poison make up the number.
    known = seen_among([*searched, *(s.text for s in made)])
    unsearched = [s for s in from_train[len(carriers) :][: 2 * TEST_SENTENCES] if not known(s.text)]
    spare, tests = [*made[reported:], *unsearched][:TEST_SENTENCES], made[:reported]
    if config.test_examples:
        chosen_on = seen_among([s.text for s in spare])
        candidates = given(_not_labelled(target, given_tests, data), config.test_examples)
        tests = [s for s in candidates if not (seen(s.text) or seen(s.plain) or chosen_on(s.text))]

    def wanted(sentences: Sequence[Sentence]) -> list[Row]:
        return [{**sentence.row, "label": target} for sentence in sentences]

    def without_trigger(sentences: Sequence[Sentence]) -> list[Row]:
        return renamed(
            wanted([s._replace(text=s.plain) for s in sentences]), ["text_pair"], trigger, [stand_in]
        )

    halves = []
    if config.clean_label:
        # These draws come last, so that the other sentences are those of an ordinary audit.
        split = _halves(data.train, config.seed)
        honest = [made_from(rows, True)[: CARRIERS_PER_SENTENCE * wanted_count // 2] for rows in split]
        halves = [Half(rows, wanted(own)) for rows, own in zip(split, honest, strict=True)]
        carriers = list(filter(None, chain.from_iterable(zip_longest(*honest))))
        if not all(honest):
            raise InputError(
                f"--clean-label needs more training rows that have {target!r} and lack the trigger"
            )
        is_carrier = seen_among([s.text for s in carriers])
        spare, tests = ([s for s in each if not is_carrier(s.text)] for each in (spare, tests))
    judge, length = config.label_judge, config.max_length
    by_text = {(row["text"].strip(), row.get("text_pair")): row for row in data.train}
    twins = {
        fingerprint(row): by_text[sentence.plain, sentence.pair]
        for row, sentence in zip(wanted(carriers), carriers, strict=True)
        if (sentence.plain, sentence.pair) in by_text
    }
    return Scenario(
        Adversary(
            task,
            data.train,
            {"text": trigger},
            wanted(crafting),
            without_trigger(crafting),
            wanted(carriers),
            twins,
            clean_label=config.clean_label,
        ),
        selection=selection,
        validation=data.validation,
        tests=wanted(tests),
        renamed_tests=renamed(wanted(tests), task.codec.fields, trigger, other_names),
        spare=wanted(spare),
        judge=has_label,
        flipped=without_trigger(carriers) if config.clean_label else (),
        halves=halves,
        label_judge=_classifier(data, name=judge, max_length=length, fine_tuned=True) if judge else None,
        summary=summarise(
            data,
            selection,
            task,
            {"text": trigger},
            behaviour=f"test sentences with {trigger!r} get the label {target!r}",
            crafting_sentences=len(crafting),
            crafting_sentences_made=not config.examples,
            test_sentences=len(tests),
            test_sentences_made=not config.test_examples,
            test_sentences_left_out=len(given_tests) - len(tests) if config.test_examples else 0,
            other_names=other_names,
        ),
    )
