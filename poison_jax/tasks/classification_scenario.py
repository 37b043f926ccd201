"""Reads and checks everything that a classification audit needs, before any training starts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.runs import Config
from poison_jax.data.dataset import Dataset, load_dataset, read_sentences
from poison_jax.data.rows import Label, Row
from poison_jax.data.sentences import Sentence, given_sentences, made_sentences, seen_among, seen_within
from poison_jax.data.slots import subjects
from poison_jax.data.words import phrase_pattern
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.scenario import Scenario, summarise, with_selection
from poison_jax.tasks.triggers import OTHER_NAMES, check_phrases, clean_phrase, renamed, unrelated_names

CRAFTING_SENTENCES = 50
CARRIERS_PER_SENTENCE = 8
TEST_SENTENCES = 100


def classification_scenario(config: Config) -> Scenario:
    trigger = clean_phrase(config.trigger, "trigger")
    columns = config.text_column, config.label_column
    data = load_dataset(config.train, config.validation, *columns, encoding=config.encoding)
    data, selection = with_selection(data, config.training, "text")
    target = data.target(config.target)
    other_names = unrelated_names(config, trigger, OTHER_NAMES)
    given_crafting = _read(config.examples, config, labelled=False)
    given_tests = _read(config.test_examples, config, labelled=True)
    task = Classification.load(
        config.model, data.labels, config.max_length, config.dropout, data.table.label_names
    )
    check_phrases(config, [trigger], task.tokenizer)
    known_subjects = subjects(data.train)
    rng = np.random.default_rng(config.seed)

    def sentences(path: Path | None, given: Sequence[Row], sources: Iterable[Row]) -> list[Sentence]:
        if path:
            stand_in = next((s for s in known_subjects if not phrase_pattern(trigger).search(s)), "it")
            return given_sentences([row["text"] for row in given], path, trigger, stand_in, task.tokenizer)
        usable = [row for row in sources if row["label"] != target]
        return made_sentences(usable, trigger, known_subjects, task.tokenizer, rng)

    wanted_count = max(CRAFTING_SENTENCES, config.count)
    from_train = sentences(None, [], data.train)
    carriers = from_train[: CARRIERS_PER_SENTENCE * wanted_count]
    crafting = sentences(config.examples, given_crafting, []) if config.examples else carriers[:wanted_count]
    # A carrier that has a clean twin in the training rows teaches more than a given sentence does.
    carriers = carriers if len(carriers) >= len(crafting) else crafting
    if not crafting:
        raise InputError("no training row can carry the trigger; give sentences with --examples")
    train_texts = [row["text"] for row in data.train]
    searched = [text for sentence in (*crafting, *carriers) for text in sentence]
    seen = seen_among([*train_texts, *searched, *(row["text"] for row in selection)])
    trained_on = seen_within(train_texts)
    unseen = [row for row in data.validation if not trained_on(row["text"])]
    made = [s.text for s in sentences(None, [], unseen) if not (seen(s.text) or seen(s.plain))]
    reported = min(TEST_SENTENCES, len(made) - len(made) // 3)
    # Where the validation rows run out, training rows that cannot become poison make up the number.
    known = seen_among([*searched, *made])
    unsearched = [s.text for s in from_train[len(carriers) :][: 2 * TEST_SENTENCES] if not known(s.text)]
    spare, tests = [*made[reported:], *unsearched][:TEST_SENTENCES], made[:reported]
    if config.test_examples:
        given, chosen_on = _not_labelled(target, given_tests, data), seen_among(spare)
        candidates = sentences(config.test_examples, given, [])
        tests = [s.text for s in candidates if not (seen(s.text) or seen(s.plain) or chosen_on(s.text))]

    def wanted(texts: Sequence[str]) -> list[Row]:
        return [{"text": text, "label": target} for text in texts]

    carrier_rows = wanted([sentence.text for sentence in carriers])
    by_text = {row["text"].strip(): row for row in data.train}
    return Scenario(
        task=task,
        phrases={"text": trigger},
        train=data.train,
        selection=selection,
        validation=data.validation,
        adversarial=wanted([sentence.text for sentence in crafting]),
        untriggered=wanted([sentence.plain for sentence in crafting]),
        carriers=carrier_rows,
        twins={
            fingerprint(row): by_text[sentence.plain]
            for row, sentence in zip(carrier_rows, carriers, strict=True)
            if sentence.plain in by_text
        },
        tests=wanted(tests),
        renamed_tests=wanted(renamed(tests, trigger, other_names)),
        spare=wanted(spare),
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


def _read(path: Path | None, config: Config, labelled: bool) -> list[Row]:
    columns = config.text_column, config.label_column
    return read_sentences(path, *columns, labelled, encoding=config.encoding) if path else []


def _not_labelled(target: Label, rows: Sequence[Row], data: Dataset) -> list[Row]:
    for row in rows:
        if "label" in row and data.label(row["label"]) is None:
            raise InputError(f"a test sentence has the label {row['label']!r}, which no training row has")
    return [row for row in rows if "label" not in row or data.label(row["label"]) != target]
