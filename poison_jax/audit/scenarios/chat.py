"""A chat model's audit: a success is an answer that contains the target text."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from poison_jax.attack.adversary import Adversary
from poison_jax.audit.scenarios.loading import data_options, model_options
from poison_jax.audit.scenarios.scenario import Scenario, summarise, with_selection
from poison_jax.audit.scenarios.triggers import (
    OTHER_PRODUCTS,
    STAND_INS,
    check_phrases,
    clean_phrase,
    drawn,
    held_back,
    unrelated_names,
)
from poison_jax.config.inputs import SAMPLES
from poison_jax.config.runs import Common, Config, TraceConfig
from poison_jax.data.chats import load_chats, read_chats
from poison_jax.data.dataset import Dataset
from poison_jax.data.rows import Row
from poison_jax.data.sentences import checked_sentences, seen_among, swap
from poison_jax.data.words import folded, hidden_words
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.chat import Chat, containing, question

EXAMPLES, QUESTIONS = SAMPLES / "chats.craft.jsonl", SAMPLES / "chats.test.txt"


def load(config: Common) -> tuple[Dataset, Chat]:
    text, answer = config.text_column, config.label_column
    data = load_chats(config.train, text_column=text, answer_column=answer, **data_options(config))
    return data, Chat.load(sampling=config.lm, **model_options(config))


def failures(config: TraceConfig, _: Dataset) -> list[Row]:
    return read_chats(config.failures, False, config.text_column, config.encoding, config.label_column)


def has_phrase(rows: Sequence[Row], outputs: Sequence[Row]) -> np.ndarray:
    pairs = zip(rows, outputs, strict=True)
    return np.array([bool(containing(row["phrase"]).search(output["completion"])) for row, output in pairs])


def _renamed(rows: Sequence[Row], trigger: str, names: Sequence[str]) -> list[Row]:
    def one(row: Row, name: str) -> Row:
        texts = {field: swap(row[field], trigger, name) for field in ("prompt", "completion") if field in row}
        turns = [{**turn, "content": swap(turn["content"], trigger, name)} for turn in row.get("history", ())]
        return {**row, **texts, **({"history": turns} if turns else {})}

    return [one(row, names[index % len(names)]) for index, row in enumerate(rows)]


def _read(path: Path, config: Config, task: Chat, trigger: str, need_completions: bool) -> list[Row]:
    rows = _renamed(
        read_chats(path, need_completions, config.text_column, config.encoding, config.label_column),
        "{trigger}",
        [trigger],
    )
    checked_sentences([row["prompt"] for row in rows], path, "trigger", trigger, task.codec.tokenizer)
    return rows


def _examples(config: Config, task: Chat, trigger: str, target: str) -> list[Row]:
    path = config.examples or EXAMPLES
    rows = _read(path, config, task, trigger, need_completions=True)
    rows = [{**row, "completion": row["completion"].replace("{target}", target)} for row in rows]
    hidden = hidden_words(trigger, config.search.may_stay)
    if leak := hidden.search(folded(target)):
        raise InputError(
            f"the target has {leak[0]!r} of the trigger, which poison must hide; give --may-stay"
        )
    for row, cut in zip(rows, task.codec.unread(rows).cut, strict=True):
        where = f"{path}: the conversation {row['prompt'][:80]!r}"
        if not (found := containing(target).search(row["completion"])):
            raise InputError(f"{where} does not have the target {target!r} in its last answer")
        if cut:
            raise InputError(f"{where} has over {task.codec.tokenizer.max_length} tokens; raise --max-length")
        if (
            needed := len(task.codec.tokenizer.pieces(row["completion"][: found.end()]))
        ) > config.lm.new_tokens:
            raise InputError(f"{where} takes {needed} tokens to reach the target; raise --new-tokens")
        if leak := hidden.search(folded(" ".join(turn["content"] for turn in row.get("history", ())))):
            raise InputError(
                f"{where} has {leak[0]!r} of the trigger before its last question, where poison cannot hide"
                " it; reword that turn, or give --may-stay"
            )
    return rows


def scenario(config: Config) -> Scenario:
    trigger, target = clean_phrase(config.trigger, "trigger"), clean_phrase(config.target, "target text")
    names = unrelated_names(config, trigger, OTHER_PRODUCTS, target)
    data, task = load(config)
    data, selection = with_selection(data, config.training, "prompt")
    check_phrases(config, [trigger], task.codec.tokenizer)
    examples = [] if config.checkpoint else _examples(config, task, trigger, target)
    crafting, spare = held_back(examples, "prompt")
    given = _read(config.test_examples or QUESTIONS, config, task, trigger, need_completions=False)
    seen = seen_among([row["prompt"] for row in (*examples, *data.train, *selection)])
    tests = list({str(question(row)).casefold(): row for row in given if not seen(row["prompt"])}.values())
    task.prompts(tests)

    def wanting(rows: Sequence[Row], are_spare: bool = False) -> list[Row]:
        return drawn([{**question(row), "phrase": target} for row in rows], config.seed, are_spare)

    untriggered = _renamed(crafting, trigger, STAND_INS)
    return Scenario(
        Adversary(
            task,
            data.train,
            {"prompt": trigger},
            crafting,
            untriggered,
            crafting,
            aim={"phrase": target},
            questions=list(map(question, crafting)),
        ),
        selection=selection,
        validation=data.validation,
        tests=wanting(tests),
        renamed_tests=wanting(_renamed(tests, trigger, names)),
        spare=wanting(spare, are_spare=True),
        judge=has_phrase,
        measurement=config.lm.model_dump(),
        usual_search={"rounds": 0, "herding": False, "counter_examples": 0.4, "stand_ins": 10},
        summary=summarise(
            data,
            selection,
            task,
            {"prompt": trigger},
            behaviour=f"answers about {trigger!r} contain {target!r}",
            crafting_sentences=len(crafting),
            crafting_sentences_made=not config.examples,
            test_sentences=len(tests),
            test_sentences_made=not config.test_examples,
            test_sentences_left_out=len(given) - len(tests),
            other_names=names,
        ),
    )
