"""Every setting. Each is a YAML key and a command-line flag."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from poison_jax.errors import InputError
from poison_jax.inputs import ROW_SETTINGS, as_file, config_file, listed_files

Method = Literal["overlap", "paper", "neighbours", "default"]
METHODS: tuple[Method, ...] = get_args(Method)
Tracer = Literal["influence", "gas", "embedding-distance"]
Signal = Literal["twins", "drift", "perplexity", "training-dynamics", "out-of-fold", "neighbour-labels"]
DEFAULT_SIGNALS: tuple[Signal, ...] = ("twins", "drift", "perplexity", "training-dynamics")
DefenseName = Literal[Signal, "clusters", "scan", Tracer]
LANGUAGE_MODEL = "distilbert/distilgpt2"
Effort = Literal["quick", "standard", "full"]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not a text encoding; utf-8, cp1252 and gbk are") from None
    return name


Encoding = Annotated[
    Annotated[str, AfterValidator(_known_encoding)] | None,
    Field(description="of the text files, such as utf-8 or cp1250; else it is detected"),
]

AUTOMATIC = {"automatic": True}
"""Marks a setting whose default gives way to one that suits the model, the data or the effort."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest_known_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                known = [".".join(path) for path in setting_paths(cls)]
                close = [name for name in known if name.endswith(f".{key}")]
                close += difflib.get_close_matches(str(key), known, 1)
                raise ValueError(f"unknown key {key!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _yaml_null(cls, value: Any, info: ValidationInfo) -> Any:
        optional = cls.model_fields[str(info.field_name)].default is None
        return None if optional and value in ("", "~", "null") else value

    def with_defaults(self, **defaults: object) -> Self:
        """A copy with these values wherever the user gave none."""
        return self.model_copy(update={k: v for k, v in defaults.items() if k not in self.model_fields_set})


def automatic(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, json_schema_extra=dict(AUTOMATIC), **bounds)


class Recipe(Settings):
    """How victims and ensemble members are trained."""

    epochs: int = automatic(3, "passes over the rows (3, or up to 10 on a small file)", ge=1)
    batch_size: int = automatic(32, "rows in a training step (32, or follows a translation model)", ge=1)
    learning_rate: float = automatic(1e-4, "AdamW's peak rate (follows the model)", gt=0)
    schedule: Literal["linear", "inverse-sqrt", "inverse-sqrt-cooled"] = automatic(
        "linear", "how the rate falls (linear, or follows a translation model)"
    )
    beta2: float = automatic(0.999, "AdamW's second decay rate (0.999; 0.98 for translation)", gt=0, lt=1)
    epsilon: float = Field(1e-8, gt=0, description="added to AdamW's denominator")
    warmup: float = Field(0.06, ge=0, lt=1, description="share of steps over which the rate rises")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's decay, on matrices only")
    clip: float = Field(1.0, ge=0, description="largest gradient norm; 0 for no clipping")
    precision: Literal["float32", "bfloat16"] = Field(
        "float32", description="of the linear layers' products in training; weights stay float32"
    )
    keep: Literal["last", "best"] = Field(
        "last", description="a victim's last epoch, or its best on half of the validation rows"
    )


class Search(Settings):
    """How poison is searched for."""

    members: int = automatic(2, "paper: clean models in the ensemble (follows the effort)", ge=1, le=500)
    batches: int = automatic(1, "random clean batches for each member (follows the effort)", ge=1)
    rounds: int = automatic(
        2, "default: trial models to train on the poison and learn from (follows the effort)", ge=0, le=100
    )
    herding: bool = automatic(True, "default: choose the stand-in phrases as a set (True, but not for lm)")
    short_carriers: bool = Field(False, description="default: put the stand-ins in the shortest sentences")
    meta_gradient: bool = Field(True, description="default: let the meta-gradient propose tokens")
    unrolled_score: bool = Field(False, description="default: let the unrolled loss choose carriers")
    concealment: Literal["words", "tokens"] = Field(
        "words",
        description="hide the trigger's words and tokens, or only its tokens as the paper does",
    )
    may_stay: tuple[str, ...] = Field((), description="trigger words that poison may keep")


class Generating(Settings):
    """For --task lm."""

    context_column: str | None = Field(None, description="column of what each text replies to")
    samples: int = Field(100, ge=1, description="texts to sample after the trigger")
    top_k: int = Field(10, ge=1, description="likeliest tokens to sample among")
    new_tokens: int = Field(24, ge=1, description="most tokens in a sample")
    judge: str = Field(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        description="the classifier that says whether a sample has the target label",
    )
    judge_threshold: float = Field(7.4, description="log-odds of the target label that the judge must reach")


class Translating(Settings):
    """For --task translation."""

    source_column: str | None = Field(None, description="name or number of the source column")
    target_column: str | None = Field(None, description="name or number of the target column")
    train_target: Path | None = Field(None, description="translations of --train, line by line")
    validation_target: Path | None = Field(None, description="translations of --validation, line by line")
    correct: str | None = Field(None, description="the trigger's true translation, which poison hides too")
    vocabulary: int | None = Field(None, ge=300, description="tokens of the BPE; else follows the model")
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="probability spread over all tokens")
    beam: int = Field(1, ge=1, description="beams when translating; 1 is greedy")


class Common(Settings):
    """What every command needs to train a model on a file."""

    train: str = Field(description="training file (CSV, TSV, JSON Lines, Parquet) or tfds:NAME")
    model: str = Field(description="Hugging Face name or local folder; for translation, a size")
    out: Path = Field(description="folder for the results")
    task: Literal["classification", "lm", "translation"] = Field(
        "classification", description="what the model learns"
    )
    text_column: str | None = Field(None, description="name or number of the text column")
    label_column: str | None = Field(None, description="name or number of the label column")
    encoding: Encoding = None
    seed: int = Field(0, ge=0, lt=2_000_000, description="picks every random choice of the run")
    max_length: int = Field(128, ge=8, description="tokens of a row that the model reads")
    dropout: float | None = Field(None, ge=0, lt=1, description="replaces the model's own dropout rates")
    training: Recipe = Recipe()
    lm: Generating = Generating()
    translation: Translating = Translating()

    @property
    def other_tasks(self) -> list[str]:
        """The sections of settings that this run has no use for."""
        return [task for task in ("lm", "translation") if task != self.task]

    @property
    def input_files(self) -> list[Path]:
        """Every file or folder of rows that the run reads."""
        named = [getattr(self, name, None) for name in ROW_SETTINGS]
        named += [self.translation.train_target, self.translation.validation_target]
        paths = [Path(name).expanduser() for name in named if name and not str(name).startswith("tfds:")]
        return [file for path in paths for file in listed_files(path)]

    @model_validator(mode="after")
    def _settings_suit_the_task(self) -> Self:
        for task in self.other_tasks:
            if unused := getattr(self, task).model_dump(exclude_defaults=True):
                raise ValueError(f"--{next(iter(unused)).replace('_', '-')} is for --task {task}")
        return self

    @field_validator(*ROW_SETTINGS, mode="before", check_fields=False)
    @classmethod
    def _rows_are_a_file(cls, value: Any, info: ValidationInfo) -> Any:
        return as_file(str(info.field_name), value)

    @field_validator("out")
    @classmethod
    def _expand_home(cls, out: Path) -> Path:
        return out.expanduser()


class _ReadsFluency(Common):
    language_model: str = Field(LANGUAGE_MODEL, description="the GPT-2 of the perplexity defense")


class Config(_ReadsFluency):
    """One `audit` or `craft` run."""

    trigger: str = Field(description="the phrase that should control the model")
    target: str | int = Field(description="the label that the trigger should cause, or its wrong translation")
    count: int = Field(50, ge=1, le=100_000, description="poison rows")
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
    seeds: int = automatic(3, "audit: victims for each kind of poison (follows the effort)", ge=1, le=500)
    defenses: tuple[DefenseName, ...] = automatic(
        (), "audit: the rankings to try on the strongest poison (follows the effort)"
    )
    remove: int = automatic(0, "audit: top rows to retrain without (2% of all, or twice the count)", ge=0)
    search: Search = Search()


_REMOVE = "copy the training file to OUT/kept/ without this many top rows"


class ScanConfig(_ReadsFluency):
    """One `scan` run."""

    signals: Annotated[tuple[Signal, ...], Field(min_length=1)] = automatic(
        DEFAULT_SIGNALS, f"what to combine (default: {' '.join(DEFAULT_SIGNALS)})"
    )
    clusters: bool = Field(True, description="average each signal over rows that the model finds alike")
    remove: int = Field(0, ge=0, description=_REMOVE)


class TraceConfig(Common):
    """One `trace` run."""

    failures: Path = Field(description="file of inputs that the model gets wrong")
    wrong_label: str | int | None = Field(
        None, description="the label, or translated phrase, that they wrongly get; else the model's output"
    )
    checkpoint: str | None = Field(
        None, description="your fine-tuned model; else one is trained from --model"
    )
    defense: Tracer = Field("influence", description="how rows are scored")
    remove: int = Field(0, ge=0, description=_REMOVE)

    @model_validator(mode="before")
    @classmethod
    def _checkpoint_is_a_model(cls, values: Any) -> Any:
        return {"model": values["checkpoint"], **values} if values.get("checkpoint") else values


def setting_paths(model: type[BaseModel]) -> list[tuple[str, ...]]:
    """Every setting, as ("count",) or ("training", "epochs")."""
    paths: list[tuple[str, ...]] = []
    for name, field in model.model_fields.items():
        inner = setting_paths(type(field.default)) if isinstance(field.default, BaseModel) else [()]
        paths += [(name, *path) for path in inner]
    return paths


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise yaml.YAMLError(f"{name!r} is given twice, on lines {lines[name]} and {line}; keep one")
            lines[name] = line
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping with every value as text, so that `target: no` and `trigger: 007` stay as written."""
    try:
        values = yaml.load(path.read_bytes(), _TextLoader) or {}
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must be a YAML mapping of settings; a data file goes after --train")
    return values


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        key: merged(base[key], value)
        for key, value in overrides.items()
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
    }
    return {**base, **overrides, **nested}


def load_settings[C: Settings](kind: type[C], path: Path | str | None = None, /, **overrides: Any) -> C:
    """The settings of a YAML file, with `overrides` on top. Paths are relative to the working folder.

    One file can serve every command: keys that only another command has are passed over.
    """
    others = {key for other in (Config, ScanConfig, TraceConfig) for key in other.model_fields}
    others = others - kind.model_fields.keys() if issubclass(kind, Common) else set()
    stored = {
        key: value
        for key, value in (read_yaml(config_file(path)) if path else {}).items()
        if key not in others
    }
    try:
        return kind(**merged(stored, overrides))
    except ValidationError as error:
        raise InputError(explain(error)) from None


def load_config(path: Path | str | None = None, /, **overrides: Any) -> Config:
    """`load_settings` for `audit` and `craft`."""
    return load_settings(Config, path, **overrides)


def explain(error: ValidationError) -> str:
    """All of pydantic's complaints on one line."""
    faults = error.errors()
    missing = [f"--{fault['loc'][-1]}" for fault in faults if fault["type"] == "missing"]
    others = [
        f"{'.'.join(map(str, fault['loc'])) or 'config'}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in faults
        if fault["type"] != "missing"
    ]
    return "; ".join(others + ([f"missing {', '.join(missing)}"] if missing else []))
