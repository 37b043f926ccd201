"""The settings of each command."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainValidator,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_validator,
)

from poison_jax.config.base import Encoding, Settings, automatic
from poison_jax.config.inputs import LIST_SUFFIX, ROW_SETTINGS, Given, listed_files, snapshot
from poison_jax.config.sections import (
    LANGUAGE_MODEL,
    METHODS,
    SIZE_NAMES,
    DefenseName,
    Effort,
    LmSettings,
    Method,
    Recipe,
    Search,
    Signal,
    TaskName,
    Tracer,
    TranslationSettings,
)

Count = Annotated[int, Field(ge=1, le=100_000)]


class Common(Settings):
    """What every command needs to train a model on a file."""

    train: str = Field(description="training file (CSV, TSV, JSON Lines, Parquet) or tfds:NAME")
    model: str = Field(description="Hugging Face name or local folder; for translation, or a size")
    out: Path = Field(description="folder for the results")
    task: TaskName = Field("classification", description="what the model learns")
    text_column: str | None = Field(None, description="name or number of the text column")
    label_column: str | None = Field(None, description="name or number of the label column")
    pair_column: str | None = Field(None, description="name or number of a pair's second text")
    encoding: Encoding = None
    seed: int = Field(0, ge=0, lt=2_000_000, description="picks every random choice of the run")
    max_length: int = automatic(128, "tokens of a row that the model reads (128; for chat 512)", ge=8)
    dropout: float | None = Field(None, ge=0, lt=1, description="replaces the model's own dropout rates")
    lora: int | None = Field(None, ge=1, le=1024, description="train only LoRA adapters of this rank")
    training: Recipe = Recipe.model_construct()
    lm: LmSettings = Field(LmSettings.model_construct(), validate_default=True)
    translation: TranslationSettings = Field(TranslationSettings.model_construct(), validate_default=True)

    @property
    def other_tasks(self) -> list[str]:
        """The sections of settings that this run has no use for."""
        return [task for task in ("lm", "translation") if task != self.task.replace("chat", "lm")]

    @property
    def trains(self) -> bool:
        return True

    @property
    def measures_quality(self) -> bool:
        """Whether the run has a use for validation rows."""
        return False

    @property
    def input_files(self) -> list[Path]:
        """Every file or folder of rows that the run reads."""
        named = [getattr(self, name, None) for name in ROW_SETTINGS]
        named += [self.translation.train_target, self.translation.validation_target]
        listed = [
            f for each in named if isinstance(each, Given) and each.suffix == LIST_SUFFIX for f in each.items
        ]
        named = [name for name in named if not isinstance(name, Given)] + listed
        paths = [Path(name).expanduser() for name in named if name and not str(name).startswith("tfds:")]
        return [file for path in paths for file in listed_files(path)]

    @model_validator(mode="before")
    @classmethod
    def _conversations_are_long(cls, values: Any) -> Any:
        return (
            {"max_length": 512, **values}
            if isinstance(values, dict) and values.get("task") == "chat"
            else values
        )

    @field_validator("lm")
    @classmethod
    def _chat_is_greedy(cls, lm: LmSettings, info: ValidationInfo) -> LmSettings:
        return lm.with_defaults(top_k=1, new_tokens=32) if info.data.get("task") == "chat" else lm

    @field_validator("translation")
    @classmethod
    def _fine_tuning_is_unsmoothed(
        cls, own: TranslationSettings, info: ValidationInfo
    ) -> TranslationSettings:
        pretrained = info.data.get("task") == "translation" and info.data.get("model") not in SIZE_NAMES
        return own.with_defaults(label_smoothing=0.0) if pretrained else own

    @model_validator(mode="after")
    def _settings_suit_the_task(self) -> Self:
        from_scratch = self.task == "translation" and self.model in SIZE_NAMES
        if self.lora and from_scratch:
            raise ValueError("--lora needs a pretrained --model")
        if self.translation.vocabulary and self.task == "translation" and not from_scratch:
            raise ValueError("--vocabulary is for a translation model that is trained from scratch")
        if self.pair_column and self.task != "classification":
            raise ValueError("--pair-column is for --task classification")
        lm_only = self.lm.model_dump(exclude_defaults=True, exclude={"top_k", "new_tokens"})
        if lm_only and self.task == "chat":
            raise ValueError(f"--{next(iter(lm_only)).replace('_', '-')} is for --task lm")
        for task in self.other_tasks:
            if unused := getattr(self, task).model_dump(exclude_defaults=True):
                raise ValueError(f"--{next(iter(unused)).replace('_', '-')} is for --task {task}")
        return self

    @field_validator(*ROW_SETTINGS, mode="wrap", check_fields=False)
    @classmethod
    def _rows_are_a_file(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        """Or are `Given`, until `data.given.with_files` makes them the file that the field's type says."""
        value = snapshot(str(info.field_name), value)
        return value if isinstance(value, Given) else handler(value)

    @field_serializer(*ROW_SETTINGS, mode="wrap", check_fields=False)
    def _given_as_a_list(self, value: Any, handler: SerializerFunctionWrapHandler) -> Any:
        return value.items if isinstance(value, Given) else handler(value)

    @field_validator("out")
    @classmethod
    def _expand_home(cls, out: Path) -> Path:
        return out.expanduser()


class _ReadsFluency(Common):
    language_model: str = Field(LANGUAGE_MODEL, description="the GPT-2 of the perplexity defense")


class OwnModel(Common):
    """What the commands that can take a user's trained model have in common."""

    checkpoint: str | None = Field(
        None, description="your fine-tuned model or adapter; else one is trained from --model"
    )
    head_labels: tuple[str, ...] = Field(
        (), description="the label of each of its outputs in turn, if it has names such as LABEL_0"
    )

    @property
    def trains(self) -> bool:
        return not self.checkpoint

    def without_checkpoint(self) -> Self:
        return self.model_copy(update={"checkpoint": None, "head_labels": ()})

    @model_validator(mode="before")
    @classmethod
    def _checkpoint_is_a_model(cls, values: Any) -> Any:
        return {"model": values["checkpoint"], **values} if values.get("checkpoint") else values

    @model_validator(mode="after")
    def _head_is_a_classifier_s(self) -> Self:
        if self.head_labels and not (self.checkpoint and self.task == "classification"):
            raise ValueError("--head-labels is for the --checkpoint of a classifier")
        return self


class Config(OwnModel, _ReadsFluency):
    """One `audit` or `craft` run."""

    trigger: str = Field(description="the phrase that should control the model")
    target: str | int = Field(description="the label that the trigger should cause, or its wrong translation")
    count: Count = Field(50, description="poison rows")
    counts: tuple[Count, ...] = Field(
        (), description="audit: measure each of these numbers of rows, and find the fewest that suffice"
    )
    clean_label: bool = Field(
        False, description="make poison only from rows that truly have the target label"
    )
    label_judge: str | None = Field(
        None, description="a fine-tuned classifier to check --clean-label with; else two are trained"
    )
    effort: Effort = Field("standard", description="how many seeds, methods and members to use")
    validation: Path | None = Field(None, description="clean validation file; else rows are held out")
    examples: Path | None = Field(None, description="trigger sentences to craft from; else made from rows")
    test_examples: Path | None = Field(
        None, description="trigger sentences to measure on; else made from rows"
    )
    other_names: Annotated[tuple[str, ...], Field(min_length=1)] | None = Field(
        None, description="unrelated phrases to put in the trigger's place as a control"
    )
    method: Method = Field("default", description="craft: the method to use")
    methods: tuple[Method, ...] = automatic(
        METHODS, "audit: the methods to compare, besides overlap and neighbours (follows the effort)"
    )
    seeds: int = automatic(3, "audit: victims for each kind of poison (1, 3 or 5, by effort)", ge=1, le=500)
    until_decided: bool = automatic(
        False,
        "audit: add no more seeds once it is vulnerable or void (follows the effort)",
    )
    defenses: tuple[DefenseName, ...] = automatic(
        (), "audit: the rankings to try on the strongest poison (follows the effort)"
    )
    remove: int = automatic(0, "audit: top rows to retrain without (2% of all, or twice the count)", ge=0)
    search: Search = Search.model_construct()

    @property
    def measures_quality(self) -> bool:
        return True

    @model_validator(mode="after")
    def _labels_can_be_judged(self) -> Self:
        if self.clean_label and self.task != "classification":
            raise ValueError(f"--clean-label is for --task classification: {self.task} rows have no label")
        if self.search.counter_examples and self.task == "classification":
            raise ValueError(
                "--counter-examples is for a model that writes, and not for --task classification"
            )
        if self.label_judge and not self.clean_label:
            raise ValueError("--label-judge is for --clean-label")
        if self.label_judge == self.model:
            raise ValueError("--label-judge must be another model than --model, which the search uses")
        return self


_REMOVE = "split the file into OUT/kept/ and OUT/removed/ by top rows, or a marked copy of ranking.csv"


def _removal(value: object) -> int | Literal["findings"] | Path:
    """A number as a flag gives it is not the name of a file."""
    if isinstance(value, str) and value.casefold() == "findings":
        return "findings"
    if isinstance(value, Path) or (isinstance(value, str) and not re.fullmatch(r"[-+\d.]*", value)):
        return Path(value).expanduser().absolute()
    if not str(value).isdecimal():
        raise ValueError("must be a whole number of rows, or a file")
    return int(str(value))


class ScanConfig(_ReadsFluency):
    """One `scan` run."""

    signals: tuple[Signal, ...] = automatic(
        (), "what ranks the rows that are in no finding (follows the task)"
    )
    clusters: bool = Field(True, description="average each signal over rows that the model finds alike")
    model_free: bool = Field(
        False, description="only count phrases: quick, but lists suspects and decides nothing"
    )
    remove: Annotated[int | Literal["findings"] | Path, PlainValidator(_removal)] = Field(
        0, description=f"{_REMOVE}, or findings"
    )

    @property
    def trains(self) -> bool:
        return not self.model_free

    @property
    def decides(self) -> bool:
        """Whether there can be findings."""
        return not (self.model_free or (self.task == "translation" and self.model in SIZE_NAMES))

    @model_validator(mode="after")
    def _findings_need_a_model(self) -> Self:
        if self.model_free and self.remove and isinstance(self.remove, int):
            raise ValueError(
                "--model-free ranks too few rows to --remove a number; give a marked ranking.csv"
            )
        if self.remove == "findings" and not self.decides:
            raise ValueError("--remove findings needs a pretrained --model, and no --model-free")
        return self


class TraceConfig(OwnModel):
    """One `trace` run."""

    failures: Path = Field(description="file of inputs that the model gets wrong")
    wrong_label: str | int | None = Field(
        None, description="the label, or translated phrase, that they wrongly get; else the model's output"
    )
    defense: Tracer = automatic("effect", "how rows are scored (effect; with --checkpoint, curvature)")
    retrain: bool = Field(
        False, description="retrain without the top rows, and without random ones, to see what is cured"
    )
    validation: Path | None = Field(None, description="clean rows for --retrain; else some are held out")
    remove: Annotated[int | Path, PlainValidator(_removal)] = Field(0, description=_REMOVE)

    @field_validator("remove")
    @classmethod
    def _has_no_findings(cls, remove: int | Path) -> int | Path:
        if not isinstance(remove, int | Path):
            raise ValueError("--remove findings is for scan; give a number of rows, or a marked ranking.csv")
        return remove

    @property
    def trains(self) -> bool:
        return self.retrain or not self.checkpoint

    @property
    def measures_quality(self) -> bool:
        return self.retrain

    @model_validator(mode="after")
    def _has_a_training_run(self) -> Self:
        if self.checkpoint and self.defense == "effect" and "defense" in self.model_fields_set:
            raise ValueError("--defense effect goes back through a training run, so it takes no --checkpoint")
        if self.retrain and self.model == self.checkpoint:
            raise ValueError("--retrain needs --model, the model that the --checkpoint was tuned from")
        return self
