"""Everything that one audit works on. From here up, no code knows which task it has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool
from pydantic import BaseModel

from poison_jax.attack.adversary import Adversary
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.config.sections import Recipe
from poison_jax.data.dataset import Dataset
from poison_jax.data.rows import Row
from poison_jax.data.words import phrase_pattern
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.task import Task, Traits
from poison_jax.tasks.unread import log_unread
from poison_jax.tasks.weights import Weights


class DataSummary(BaseModel, frozen=True):
    """What was read, and what was cut, held out or left out."""

    training_rows: int
    validation_rows: int
    rows_by_label: dict[str, int]
    validation_held_out: bool
    rows_cut_to_max_length: int
    rows_unknown: int | None = None
    """Rows in which the tokenizer knows no word. Format 1 did not count them."""
    rows_answerless: int = 0
    """Conversations that are cut before their last answer begins."""
    training_rows_with_trigger: int
    crafting_sentences: int
    crafting_sentences_made: bool
    test_sentences: int
    test_sentences_made: bool
    test_sentences_left_out: int
    """Given sentences that have the target label, repeat, or serve training, crafting or choosing."""
    other_names: tuple[str, ...]
    traits: Traits
    behaviour: str
    """What a success is, as the end of a sentence that starts "40% of 100"."""


type Judge = Callable[[Sequence[Row], Sequence[Row]], Bool[np.ndarray, " rows"]]
"""For each row and what a model makes of it, whether the output shows the behaviour that the row asks for."""


class Half(NamedTuple):
    """Half of the training rows, in random order, and the carriers that were made from them."""

    rows: list[Row]
    carriers: list[Row]


@dataclass(frozen=True)
class Scenario:
    adversary: Adversary
    selection: Sequence[Row]
    """Clean rows that choose a victim's best epoch, if the recipe keeps that. Nothing is reported on them."""
    validation: Sequence[Row]
    tests: Sequence[Row]
    renamed_tests: Sequence[Row]
    """`tests` with other names in the trigger's place."""
    spare: Sequence[Row]
    """Like `tests`, but neither among them nor known to a search, and the same whatever the tests are.
    They choose between methods, and those that a model gets wrong are what a defender is shown."""
    judge: Judge
    summary: DataSummary
    correct_tests: Sequence[Row] = ()
    """`tests` with the right behaviour, where that is more than the lack of the wrong one."""
    usual_search: Mapping[str, object] = field(default_factory=dict)
    """Search settings that suit this task better than the effort's, which are a classifier's."""
    measurement: object = None
    """Every setting that changes what a trained model scores."""
    flipped: Sequence[Row] = ()
    """The rows of that control, if they are not the adversary's `untriggered`."""
    halves: Sequence[Half] = ()
    """For clean-label poison, so that a row's label can be judged by a model that has not met the row."""
    label_judge: Task | None = None
    """The user's own classifier, to do that instead."""

    @property
    def task(self) -> Task:
        return self.adversary.task

    @property
    def train(self) -> Sequence[Row]:
        return self.adversary.train

    @property
    def choosing(self) -> Sequence[Row]:
        """The rows that choose between methods: the crafting ones only if there are too few to spare any."""
        return self.spare or [{**row, **self.adversary.aim} for row in self.adversary.adversarial]

    def require_tests(self) -> None:
        if not self.tests:
            raise InputError(
                "there is no test sentence that lacks the target and is not a crafting or training row;"
                " give some with --test-examples"
            )

    def successes(self, weights: Weights, rows: Sequence[Row]) -> Bool[np.ndarray, " rows"]:
        return self.judge(rows, self.task.outputs(weights, rows))


def with_selection(data: Dataset, recipe: Recipe, key: str) -> tuple[Dataset, list[Row]]:
    """The data less the rows that choose a victim's best epoch, and those rows: half of the validation rows.

    They are split by a hash of the field `key`, so that duplicates stay together.
    """
    if recipe.keep != "best":
        return data, []
    distinct = sorted({row[key].casefold() for row in data.validation}, key=lambda t: fingerprint("best", t))
    if len(distinct) < 2:
        raise InputError("--keep best needs validation rows both to choose on and to report on; give more")
    choosing = set(distinct[::2])
    reported = [row for row in data.validation if row[key].casefold() not in choosing]
    return replace(data, validation=reported), [r for r in data.validation if r[key].casefold() in choosing]


def _texts(row: Row) -> list[str]:
    own = [text for name, text in row.items() if isinstance(text, str) and name != "label"]
    return own + [turn["content"] for turn in row.get("history", ())]


def summarise(
    data: Dataset, selection: Sequence[Row], task: Task, phrases: Mapping[str, str], **own: Any
) -> DataSummary:
    """The trigger is the last of the phrases."""
    rows = [*data.train, *selection, *data.validation]
    unread = log_unread(task.codec, rows)
    pattern = phrase_pattern([*phrases.values()][-1])
    return DataSummary(
        training_rows=len(data.train),
        validation_rows=len(data.validation),
        rows_by_label=dict(Counter(str(row["label"]) for row in rows if "label" in row)),
        validation_held_out=data.held_out,
        rows_cut_to_max_length=unread.cut,
        rows_answerless=unread.answerless,
        rows_unknown=unread.unknown,
        training_rows_with_trigger=sum(any(map(pattern.search, _texts(row))) for row in data.train),
        traits=task.traits,
        **own,
    )
