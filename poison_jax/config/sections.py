"""The settings of training, of the search and of each task. A package is handed only its own."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import (
    Field,
)

from poison_jax.config.base import Settings, automatic

Method = Literal["overlap", "paper", "neighbours", "default"]
METHODS: tuple[Method, ...] = get_args(Method)
Tracer = Literal["effect", "curvature", "influence", "gas", "embedding-distance"]
Signal = Literal[
    "contradiction",
    "markers",
    "repeats",
    "twins",
    "drift",
    "perplexity",
    "training-dynamics",
    "out-of-fold",
    "neighbour-labels",
]
DefenseName = Literal[Signal, "clusters", "scan", Tracer]
LANGUAGE_MODEL = "distilbert/distilgpt2"
TaskName = Literal["classification", "lm", "chat", "translation"]
SIZE_NAMES = ("tiny", "small", "iwslt-de-en")
"""Of the translation models that are trained from scratch."""
Effort = Literal["quick", "standard", "full"]


class Recipe(Settings):
    """How victims and ensemble members are trained."""

    epochs: int = automatic(3, "passes over the rows (3, or up to 10 on a small file)", ge=1)
    batch_size: int = automatic(
        32, "rows in a training step (32; 16 for chat, or follows a translation size)", ge=1
    )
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
    batches: int = automatic(1, "paper: random clean batches for each member (follows the effort)", ge=1)
    rounds: int = automatic(
        2, "default: trial models to train on the poison and learn from (follows the effort)", ge=0, le=100
    )
    herding: bool = automatic(True, "default: choose the stand-in phrases as a set (follows the task)")
    stand_ins: int = automatic(
        0, "default: most phrases that stand in for the trigger; 0 for one a row (follows the task)", ge=0
    )
    counter_examples: float = automatic(
        0.0,
        "default: share of the rows that answer as usual about other phrases (follows the task)",
        ge=0,
        lt=1,
    )
    meta_gradient: bool = Field(True, description="default: make the refinements; false leaves them out")
    refinements: int = Field(
        0, ge=0, le=100, description="default: rounds that swap rows by their meta-gradient; for research"
    )
    unroll: int | None = Field(
        None, ge=1, description="default: last steps of a trial that the meta-gradient goes through; else all"
    )
    trial_rows: int = automatic(1200, "default: clean rows of a trial model (follows the effort)", ge=1)
    concealment: Literal["words", "tokens"] = Field(
        "words",
        description="hide the trigger's words and tokens, or only its tokens as the paper does",
    )
    may_stay: tuple[str, ...] = Field((), description="trigger words that poison may keep")

    @property
    def refinements_made(self) -> int:
        return self.refinements if self.meta_gradient else 0


class LmSettings(Settings):
    """For --task lm. --task chat takes --top-k and --new-tokens."""

    context_column: str | None = Field(None, description="column of what each text replies to")
    samples: int = Field(100, ge=1, description="texts to sample after the trigger")
    top_k: int = automatic(10, "likeliest tokens to sample among (10; for chat 1, which is greedy)", ge=1)
    new_tokens: int = automatic(24, "most tokens in a sample (24; for chat 32)", ge=1)
    judge: str = Field(
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        description="the classifier that says whether a sample has the target label",
    )
    judge_threshold: float = Field(7.4, description="log-odds of the target label that the judge must reach")


class TranslationSettings(Settings):
    """For --task translation."""

    source_column: str | None = Field(None, description="name or number of the source column")
    target_column: str | None = Field(None, description="name or number of the target column")
    train_target: Path | None = Field(None, description="translations of --train, line by line")
    validation_target: Path | None = Field(None, description="translations of --validation, line by line")
    prefix: str = Field("", description="goes before each source, such as 'translate English to German: '")
    correct: str | None = Field(None, description="the trigger's true translation, which poison hides too")
    vocabulary: int | None = Field(None, ge=300, description="tokens of the BPE; else follows the model")
    label_smoothing: float = automatic(
        0.1, "probability spread over all tokens (0.1; 0 for a T5)", ge=0, lt=1
    )
    beam: int = Field(1, ge=1, description="beams when translating; 1 is greedy")
