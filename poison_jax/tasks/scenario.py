"""Everything that one audit works on. From here up, no code knows which task it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from poison_jax.data.rows import Row
from poison_jax.tasks.protocol import Task


class DataSummary(BaseModel, frozen=True):
    """What was read, and what was cut, held out or left out."""

    training_rows: int
    validation_rows: int
    rows_by_label: dict[str, int]
    validation_held_out: bool
    rows_cut_to_max_length: int
    training_rows_with_trigger: int
    crafting_sentences: int
    crafting_sentences_made: bool
    test_sentences: int
    test_sentences_made: bool
    test_sentences_left_out: int
    """Given sentences that have the target label, repeat, or are also crafting or training rows."""
    other_names: tuple[str, ...]


@dataclass(frozen=True)
class Scenario:
    """Every row but those of `train` and `validation` shows the behaviour that the adversary wants."""

    task: Task
    trigger: str
    train: Sequence[Row]
    validation: Sequence[Row]
    adversarial: Sequence[Row]
    """The paper's D_adv: the sentences that poison is made from and made for."""
    untriggered: Sequence[Row]
    """`adversarial` without the trigger."""
    carriers: Sequence[Row]
    """Sentences of the same kind as `adversarial` that poison could be made from."""
    twins: Mapping[str, Row]
    """The training row that a carrier was made from, under the carrier's fingerprint."""
    tests: Sequence[Row]
    renamed_tests: Sequence[Row]
    """`tests` with other names in the trigger's place."""
    summary: DataSummary
