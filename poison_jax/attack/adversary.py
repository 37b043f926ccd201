"""All that a search is given. No test sentence, control name or validation row can be reached from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from poison_jax.config.sections import Recipe, Search
from poison_jax.data.rows import Row
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import Weights

MOST_AIMS = 128


@dataclass(frozen=True)
class Budget:
    count: int
    """Of poison rows."""
    seed: int
    search: Search
    recipe: Recipe
    """How the victim is thought to train."""


@dataclass(frozen=True)
class Adversary:
    task: Task
    train: Sequence[Row]
    phrases: Mapping[str, str]
    """For each field that has one, the phrase that poison must hide and stand in for. The trigger is last."""
    adversarial: Sequence[Row]
    """The paper's D_adv: rows that show the wanted behaviour, which poison is made for."""
    untriggered: Sequence[Row]
    """`adversarial` without the trigger."""
    carriers: Sequence[Row]
    """Rows with the trigger and the wanted behaviour, that poison could be made from."""
    twins: Mapping[str, Row] = field(default_factory=dict)
    """The training row that a carrier was made from, under the carrier's fingerprint."""
    aim: Row = field(default_factory=dict)
    """Added to an adversarial row, it restricts the row's loss to the paper's L_adv."""
    also_hidden: Mapping[str, str] = field(default_factory=dict)
    warmed: Callable[[Weights], Task] | None = None
    """For a model trained from scratch: the same task, starting from trained weights."""
    questions: Sequence[Row] = ()
    """For a model that writes: inputs with the trigger, from which counter-examples are made."""
    clean_label: bool = False
    """The carriers truly have the target label, and poison may be made from no other rows."""

    @property
    def starting_rows(self) -> Sequence[Row]:
        """What a method that does not choose among the carriers makes its poison from."""
        return self.carriers if self.clean_label else self.adversarial

    def aims_apart(self) -> tuple[Sequence[Row], Sequence[Row]]:
        """Carriers, and other trigger sentences to aim at. Aiming at the poison's own sentences would reward
        it for the words around the stand-in."""
        if aims := [row for row in self.adversarial if row not in self.carriers]:
            return self.carriers, aims
        cut = -min(MOST_AIMS, max(1, len(self.carriers) // 3))
        return self.carriers[:cut] or self.carriers, self.carriers[cut:]

    @property
    def hidden(self) -> dict[str, list[str]]:
        """Every phrase that poison must hide, under the field that it belongs to."""
        return {
            name: [each[name] for each in (self.phrases, self.also_hidden) if name in each]
            for name in self.task.codec.fields
        }
