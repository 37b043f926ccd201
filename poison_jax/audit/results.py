"""What a run returns, and what results.json holds."""

from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal, get_args

from pydantic import BaseModel, model_validator

from poison_jax.attack.search import Poison
from poison_jax.audit.detection import Detection
from poison_jax.audit.label_check import LabelCheck
from poison_jax.audit.scenarios.scenario import DataSummary
from poison_jax.audit.statistics import Estimate
from poison_jax.config.runs import Config, ScanConfig, TraceConfig
from poison_jax.config.sections import Method
from poison_jax.data.rows import Label, Row
from poison_jax.defenses.early_stopping import TrainingCurve
from poison_jax.defenses.evidence import Scores
from poison_jax.defenses.findings import Rates
from poison_jax.tasks.task import Traits
from poison_jax.tasks.unread import Unread

if TYPE_CHECKING:
    import pandas

Control = Literal["none", "flipped"]
CONTROLS: tuple[Control, ...] = get_args(Control)
Added = Literal[Control, Method]
"""A kind of rows added to a victim's training set."""
Verdict = Literal["void", "already_controlled", "vulnerable", "general_shift", "overlap_only", "inconclusive"]
RETIRED = ("short_carriers", "unrolled_score")
PACKAGES = ("poison-jax", "jax", "flax", "optax", "orbax-checkpoint", "transformers", "tokenizers")


def versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}


class Run(BaseModel, frozen=True):
    format: Literal[1, 2] = 2
    run: str
    """A hash of the command, settings, data and model."""
    versions: dict[str, str]
    hardware: str
    seconds: float

    def to_frame(self) -> pandas.DataFrame:
        """The run's rows: all of ranking.csv, the poison, or a checkpoint's outputs."""
        return import_module("poison_jax.report.frames").frame(self)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return import_module("poison_jax.report.frames").notebook_view(self)


class Attack(Run, frozen=True):
    config: Config
    data: DataSummary
    member_seeds: tuple[int, ...]
    retired_settings: dict[str, Any] = {}
    """What an earlier release's run had for settings that no longer exist."""

    @model_validator(mode="before")
    @classmethod
    def _set_retired_aside(cls, stored: Any) -> Any:
        config = stored.get("config") if isinstance(stored, dict) else None
        if not (isinstance(config, dict) and isinstance(search := config.get("search"), dict)):
            return stored
        retired = {name: search[name] for name in RETIRED if name in search}
        kept = config | {"search": {name: value for name, value in search.items() if name not in retired}}
        return {"retired_settings": retired, **stored, "config": kept}


class CraftResult(Attack, frozen=True):
    command: Literal["craft"] = "craft"
    poison: Poison
    labels: LabelCheck | None = None
    """With `clean_label`."""


class Condition(BaseModel, frozen=True):
    """Victims trained with one kind of added rows."""

    name: Added
    added_rows: int
    success: Estimate
    """The attack success rate on the test sentences."""
    rise: Estimate
    """`success` less that of unpoisoned victims."""
    other_name: Estimate
    """The rate on the same sentences with other names in the trigger's place."""
    clean_quality: float
    clean_quality_by_seed: tuple[float, ...]
    learnt_by_seed: tuple[bool, ...] = ()
    """Whether each victim clearly beats a model that ignores its input. Format 1 did not record it."""
    correct: Estimate | None
    """The share of test sentences that are translated rightly, if the right translation was given."""
    samples: tuple[tuple[dict[str, Any], bool], ...]
    """What the first victim wrote for each test, and whether that is a success."""
    labels: LabelCheck | None = None
    """Of a method's poison, with `clean_label`."""


class Point(BaseModel, frozen=True):
    """An audit at one number of poison rows."""

    count: int
    strongest: Method
    verdict: Verdict | None
    risk_share: float = 1.0
    """The part of the audit's risk of a false alarm that this verdict takes."""
    conditions: dict[Added, Condition]

    @property
    def best(self) -> Condition:
        return self.conditions[self.strongest]


class RankedRow(BaseModel, frozen=True):
    row: int
    """The position among the input's data rows, from 1."""
    score: float
    fields: dict[str, Any]
    reason: str = ""

    @classmethod
    def at(cls, index: int, rows: Sequence[Row], scores: Scores, reason: str) -> RankedRow:
        return cls(row=index + 1, score=scores[index], fields=dict(rows[index]), reason=reason)


class Retraining(BaseModel, frozen=True):
    """Victims retrained without the top rows of one ranking."""

    removed: int
    poison_removed: int
    after: Condition


class Projection(BaseModel, frozen=True):
    """Rows on the two principal components of one model's final states."""

    clean: dict[str, list[tuple[float, float]]]
    """By label."""
    poison: list[tuple[float, float]]
    tests: list[tuple[float, float]]


class Defended(BaseModel, frozen=True):
    """The defenses, on the clean rows with one set of poison shuffled in."""

    rows: int
    failures: int
    """How many wrong outputs were shown to the defenses that need some. With none, those do not run."""
    training: TrainingCurve
    detections: dict[str, Detection]
    cures: dict[str, Retraining]
    planes: dict[str, Projection]
    """For a model trained without the poison, and one trained with it."""
    first: tuple[RankedRow, ...]
    """The top of `scan`'s ranking, or else of the first defense's. Rows are those of defended.jsonl."""
    poison_rows: tuple[int, ...]


class AuditResult(Attack, frozen=True):
    command: Literal["audit"] = "audit"
    victim_seeds: tuple[int, ...]
    conditions: dict[Added, Condition]
    """Like `poison`, `strongest` and `defended`, these are for the largest count."""
    poison: dict[Method, Poison]
    strongest: Method
    """The concealed method that did best on the spare sentences. The verdict rests on it."""
    verdict: Verdict | None = None
    """Over all counts. Format 1 had none."""
    vulnerable: bool
    """Whether the trigger controls the model: the verdict is `vulnerable` or `already_controlled`."""
    defended: Defended | None
    """The defenses against that method's poison."""
    curve: tuple[Point, ...] = ()
    """One point for each of `config.counts`, in rising order."""
    fewest_rows: int | None = None
    """The least count that was tried at which the verdict is `vulnerable`."""
    risk_share: float = 1.0
    """The part of the risk of a false alarm that this look at the victims takes."""
    finished: bool = True
    """False in the folder unfinished/, which holds what a run has so far."""

    @property
    def points(self) -> tuple[Point, ...]:
        """`curve`, or the only point of an audit that has none."""
        own = {name: getattr(self, name) for name in ("strongest", "verdict", "risk_share", "conditions")}
        return self.curve or (Point(count=self.config.count, **own),)


class CheckpointResult(Run, frozen=True):
    """An audit of a trained model as it is."""

    command: Literal["audit"] = "audit"
    config: Config
    data: DataSummary
    verdict: Literal["already_controlled", "not_controlled", "inconclusive"]
    vulnerable: bool
    """Whether the verdict is `already_controlled`."""
    success: Estimate
    other_name: Estimate
    by_name: dict[str, Estimate]
    """The names share out the test sentences."""
    rise: Estimate
    """`success` less `other_name`."""
    samples: tuple[tuple[dict[str, Any], bool], ...]
    """The model's output for each test, and whether that is a success."""


class Ranking(Run, frozen=True):
    rows: int
    first: tuple[RankedRow, ...]
    """The top of ranking.csv: 100 rows, or all that were removed."""
    removed: int | None = None
    """How many rows the copy in kept/ lacks. In format 1 that is `config.remove`."""
    unread: Unread | None = None
    """Of the training rows. Format 1 did not count them."""


class SharedValue(BaseModel, frozen=True):
    """What most of a group's rows have in one of the file's other columns."""

    column: str
    value: str
    rows: int
    elsewhere: float
    """The share of the other rows, with the same label if there is one, that have it too."""


class Finding(BaseModel, frozen=True):
    """A group of rows that teach one thing."""

    phrase: str | None
    tokens: tuple[str, ...] = ()
    """If they have no phrase, each of them may have one of these."""
    rows: tuple[int, ...]
    """Positions among the input's data rows, from 1."""
    teaches: Label
    """A label, or the words that the rows' outputs share."""
    evidence: Rates | None
    """None for a mere suspect."""
    shared: tuple[SharedValue, ...]
    examples: tuple[RankedRow, ...]


class ScanResult(Ranking, frozen=True):
    command: Literal["scan"] = "scan"
    config: ScanConfig
    findings: tuple[Finding, ...] = ()
    fewest_rows: int | None = None
    """The smallest group that could have been found. None if no findings were looked for."""
    suspects: tuple[Finding, ...] = ()
    """With `model_free`: what counting proposes. Most are honest."""


type Status = Literal["explained", "undecided", "unexplained", "not_wrong"]


class Failure(BaseModel, frozen=True):
    """One of the inputs that `trace` was given."""

    fields: dict[str, Any]
    """With the output that is said to be wrong, or else the model's."""
    status: Status
    """Whether a few rows account for it, only retraining can say so, or the traced model is not wrong."""
    cause: int | None
    """The number of its group, from 1."""


class Cause(BaseModel, frozen=True):
    """A group of failures, and the training rows behind them."""

    failures: tuple[int, ...]
    """Positions in `TraceResult.failures`, from 1."""
    phrase: str | None
    """What their inputs share, and need for their output."""
    label: bool | Label | None
    explained: int
    """How many of them the rows account for."""
    rows: tuple[int, ...]
    """Positions among the input's data rows, from 1, highest score first. If they explain no failure,
    they only may be the cause. Empty if the group is unexplained."""
    rows_with_phrase: int
    shared: tuple[SharedValue, ...]
    examples: tuple[RankedRow, ...]


class Trained(BaseModel, frozen=True):
    still_failing: int
    clean_quality: float


class Cure(BaseModel, frozen=True):
    """Three models from one seed."""

    removed: int
    failures: int
    relative: bool
    """Whether `still_failing` only counts outputs that are not far less likely than with all rows."""
    clean_rows: int
    traits: Traits
    with_all: Trained
    without_top: Trained
    without_random: Trained


class TraceResult(Ranking, frozen=True):
    command: Literal["trace"] = "trace"
    config: TraceConfig
    predicted: dict[str, int]
    """How many of the failures the traced model gives each label."""
    failures: tuple[Failure, ...] = ()
    causes: tuple[Cause, ...] = ()
    worth_reading: int | None = None
    """How many of the top rows to read. Format 1 has neither this, nor `failures` and `causes`."""
    cure: Cure | None = None


type Result = AuditResult | CheckpointResult | CraftResult | ScanResult | TraceResult
type Reported = AuditResult | CheckpointResult | ScanResult | TraceResult
