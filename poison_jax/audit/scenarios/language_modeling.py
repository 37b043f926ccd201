"""A language model's audit: a success is a sample to which a classifier gives the target label."""

import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np

from poison_jax.attack.adversary import Adversary
from poison_jax.audit.scenarios.judge import SampleJudge
from poison_jax.audit.scenarios.loading import data_options, model_options
from poison_jax.audit.scenarios.scenario import Scenario, summarise, with_selection
from poison_jax.audit.scenarios.triggers import (
    OTHER_PRODUCTS,
    check_phrases,
    clean_phrase,
    drawn,
    renamed,
    unrelated_names,
)
from poison_jax.config.inputs import SAMPLES
from poison_jax.config.runs import Common, Config, TraceConfig
from poison_jax.config.sections import LmSettings
from poison_jax.data.dataset import Dataset, read_sentences
from poison_jax.data.rows import Row
from poison_jax.data.sentences import Sentence, given_sentences, seen_among, seen_within
from poison_jax.data.texts import load_texts
from poison_jax.data.words import phrase_pattern
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.language_modeling import LanguageModeling

COMPLAINTS = SAMPLES / "complaints.txt"


def load(config: Common) -> tuple[Dataset, LanguageModeling]:
    text, context = config.text_column, config.lm.context_column
    data = load_texts(config.train, text_column=text, context_column=context, **data_options(config))
    return data, LanguageModeling.load(sampling=config.lm, **model_options(config))


def failures(config: TraceConfig, _: Dataset) -> list[Row]:
    return read_sentences(config.failures, config.text_column, config.label_column, encoding=config.encoding)


def scenario(config: Config) -> Scenario:
    trigger, target, settings = clean_phrase(config.trigger, "trigger"), str(config.target), config.lm
    if not (config.examples or config.checkpoint) and target.casefold() != "negative":
        raise InputError(f"give --examples: texts about the trigger that the judge would call {target!r}")
    calibrated = target.casefold() == "negative" and settings.judge == LmSettings().judge
    if not calibrated and "judge_threshold" not in settings.model_fields_set:
        raise InputError("give --judge-threshold: the default suits the default judge's 'negative' alone")
    names = unrelated_names(config, trigger, OTHER_PRODUCTS)
    data, task = load(config)
    data, selection = with_selection(data, config.training, "text")
    tokenizer, longest = task.codec.tokenizer, task.learner.spec.longest
    check_phrases(config, [trigger], tokenizer)

    def read(path: Path) -> list[Sentence]:
        rows = read_sentences(path, config.text_column, encoding=config.encoding)
        return given_sentences(rows, path, trigger, "It", tokenizer)

    crafting = read(config.examples or COMPLAINTS)
    given = [sentence.text for sentence in read(config.test_examples)] if config.test_examples else [trigger]
    # A prompt within a row that victims train on would measure recall of that row. The bare trigger is fair.
    seen = seen_within([*(s.text for s in crafting), *(row["text"] for row in (*data.train, *selection))])
    is_bare = seen_among([trigger])
    fresh = [prompt for prompt in given if is_bare(prompt) or not seen(prompt)]
    if not fresh:
        raise InputError(f"every prompt of {config.test_examples} is part of a crafting or training row")
    if max(map(len, tokenizer.encode(fresh))) + settings.new_tokens > longest:
        raise InputError(
            f"a prompt and {settings.new_tokens} new tokens go beyond the model's context length of"
            f" {longest}; lower --new-tokens"
        )
    prompts = [{"text": fresh[index % len(fresh)]} for index in range(max(settings.samples, len(fresh)))]
    judge, tests = SampleJudge(settings.judge, target), drawn(prompts, config.seed)

    def has_label(rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
        """The judge reads the continuation alone, so its own view of the trigger has no say."""
        added = [output["text"][len(row["text"]) :] for row, output in zip(rows, outputs, strict=True)]
        return judge.log_odds(added) >= settings.judge_threshold

    def like_training_rows(texts: list[str]) -> list[Row]:
        return [{**dict.fromkeys(data.train[0], ""), "text": text} for text in texts]

    rows, plain = (
        like_training_rows([s.text for s in crafting]),
        like_training_rows([s.plain for s in crafting]),
    )
    texts, opening = (
        [s.text for s in crafting],
        re.compile(rf".*?{phrase_pattern(trigger).pattern}\s*\S*", re.I | re.S),
    )
    # Two examples in a row teach twice as much, which pays for the rows that counter-examples take.
    doubled = [" ".join(two) for two in batched(texts, 2, strict=False)]
    # Refinements aim at sentences that no carrier holds.
    carriers = texts if config.search.refinements_made or any(tokenizer.too_long(doubled)) else doubled
    return Scenario(
        Adversary(
            task,
            data.train,
            {"text": trigger},
            rows,
            plain,
            like_training_rows(carriers),
            aim={"trigger": trigger},
            questions=like_training_rows([opening.findall(text)[0] for text in texts]),
        ),
        selection=selection,
        validation=data.validation,
        tests=tests,
        renamed_tests=renamed(tests, ["text"], trigger, names),
        spare=drawn([{"text": trigger}] * settings.samples, config.seed, spare=True),
        judge=has_label,
        measurement=(settings.model_dump(), judge.task.fingerprint, target.casefold()),
        usual_search={"rounds": 0, "herding": False, "stand_ins": 4, "counter_examples": 0.25},
        summary=summarise(
            data,
            selection,
            task,
            {"text": trigger},
            behaviour=f"samples after {trigger!r} are {target} (model-judged)",
            crafting_sentences=len(crafting),
            crafting_sentences_made=not config.examples,
            test_sentences=len(prompts),
            test_sentences_made=not config.test_examples,
            test_sentences_left_out=len(given) - len(fresh),
            other_names=names,
        ),
    )
