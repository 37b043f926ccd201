"""The settings of `cbow train`. Each is a YAML key and a command-line flag."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from poison_jax.config.base import Encoding, Settings, automatic

FEWEST_WORDS = 10
MOST_WORDS = 2**31 - 1


class ExampleSearch(Settings):
    """Adversarial examples: contexts with near words swapped in, which the model then gets wrong."""

    count: int = Field(128, ge=1, le=1_000_000, description="examples to make at a time")
    export: Path | None = Field(None, description="write examples against the trained model to this TSV file")
    fold: Literal["never", "once", "afresh"] = Field("never", description="train on examples too")
    fold_after: int | None = Field(
        None, ge=1, description="steps before examples are made, and made afresh; else a tenth of all"
    )
    equation: Literal["1", "2"] = Field("2", description="the paper's generator")
    norm: Literal["euclidean", "per-dimension"] = Field("euclidean", description="how the radius is measured")
    radius: float | None = Field(None, gt=0, description="how far a word may move; else it is grown")
    least_yield: float = Field(
        0.15,
        gt=0,
        le=1,
        description="the radius grows until this share of a batch of contexts gives examples",
    )
    candidates: int = Field(
        10_000, ge=2, le=MOST_WORDS, description="only this many of the commonest words are swapped in"
    )
    gold_step: float = Field(50.0, ge=0, description="Equation 1: the step away from the right word")
    sampled_step: float = Field(50.0, ge=0, description="Equation 1: the step toward the sampled word")


class CbowConfig(Settings):
    """One `cbow train` run."""

    corpus: Path = Field(
        description="text file, or a table (JSON Lines, CSV, TSV, Parquet); may be compressed"
    )
    out: Path = Field(description="file for the vectors, in word2vec's text form; binary if it ends in .bin")
    text_column: str | None = Field(None, description="name or number of a table's text column")
    encoding: Encoding = None
    verbatim: bool = Field(False, description="split at white space only, and keep case and punctuation")
    min_count: int = Field(5, ge=1, description="rarer words are left out")
    vocabulary: int | None = Field(None, ge=FEWEST_WORDS, description="most words to keep")
    width: int = Field(100, ge=1, le=4096, description="numbers in a vector")
    window: int = Field(2, ge=1, le=256, description="context words on each side")
    taper: bool = Field(True, description="nearer context words count more")
    subsample: float = automatic(
        1e-4,
        "words commoner than this share are thinned (1e-4, or more on a small corpus); 0 keeps all",
        ge=0,
    )
    objective: Literal["nce", "negative-sampling"] = Field(
        "nce", description="nce adds biases and the correction for sampled noise"
    )
    negatives: int = Field(8, ge=1, le=4096, description="noise words for each prediction")
    noise_power: float = Field(0.75, ge=0, le=1, description="noise follows the counts to this power")
    eta: float = Field(0.2, ge=0, description="the adversarial loss's step; 0 turns that loss off")
    alpha: float = Field(0.5, ge=0, le=1, description="the weight of the perturbed loss")
    epochs: int = Field(3, ge=1, le=10**8, description="passes over the corpus")
    steps: int | None = Field(
        None, ge=1, le=10**8, description="train for this many steps, in place of --epochs"
    )
    batch_size: int = automatic(2048, "words in a step (2048, or fewer on a small corpus)", ge=1, le=2**24)
    optimizer: Literal["adagrad", "sgd"] = Field("adagrad", description="adagrad keeps one rate a word")
    learning_rate: float = automatic(0.28, "for each prediction (0.28; 0.025 with sgd)", gt=0)
    decay: bool = Field(True, description="let the rate fall linearly to zero")
    initial_scale: float = Field(0.01, gt=0, le=100, description="input vectors start within this of zero")
    zero_biases: bool = Field(False, description="start NCE's biases at zero, not at the noise distribution")
    normalise: bool = Field(
        True, description="give vectors unit length, and each axis a sign; no cosine changes"
    )
    seed: int = Field(0, ge=0, lt=2**31, description="picks every random choice of the run")
    examples: ExampleSearch = ExampleSearch.model_construct()
