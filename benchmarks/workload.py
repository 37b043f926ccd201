"""The model and the rows that both sides of a benchmark get."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import tokenizers
import torch
import transformers

from benchmarks import torch_reference
from launch.prepare_data import MODEL
from launch.public_data import public_file
from poison_jax.config.inputs import SAMPLES
from poison_jax.data.dataset import Dataset, load_dataset
from poison_jax.models import checkpoint
from poison_jax.runtime import hardware
from poison_jax.tasks.batches import Example
from poison_jax.tasks.classification import Classification

MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}


def sentences_file() -> Path:
    return public_file("sst2-glue/train.tsv") or SAMPLES / "reviews.tsv"


def sentences() -> Dataset:
    return load_dataset(str(sentences_file()))


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="such as FacebookAI/roberta-base; MiniLM by default")
    parser.add_argument(
        "--random-weights", action="store_true", help="needs only --model's config and tokenizer, or nothing"
    )


def save_model(flags: argparse.Namespace, data: Dataset, folder: Path) -> str:
    """Saves the model that the flags choose, with a new head, and says what the workload is."""
    torch.manual_seed(0)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name = flags.model or MODEL
    labels: dict[str, Any] = {"id2label": dict(enumerate(map(str, data.labels)))}
    if flags.random_weights and not flags.model:
        transformers.BertConfig(**MINILM).save_pretrained(folder)
        pieces = tokenizers.BertWordPieceTokenizer()
        pieces.train_from_iterator((row["text"] for row in data.train), show_progress=False)
        pieces.save_model(str(folder))
    else:
        source = checkpoint.locate(name)
        transformers.AutoConfig.from_pretrained(source).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    if flags.random_weights:
        config = transformers.AutoConfig.from_pretrained(folder, **labels)
        transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    else:
        torch_reference.load(name, 2, **labels).float().save_pretrained(folder)
    return f"{name}{' with random weights' * flags.random_weights}, rows of {sentences_file()}"


class Workload:
    def __init__(self, folder: Path, data: Dataset) -> None:
        self.folder, self.data, self.rng = folder, data, np.random.default_rng(0)
        self.task = Classification.load(str(folder), data.labels)
        self.weights = self.task.learner.init(jax.random.key(0))
        self.device = torch.device(
            "cuda" if hardware.on_accelerator() and torch.cuda.is_available() else "cpu"
        )

    def peer(self, attention: str) -> Any:
        return torch_reference.load(str(self.folder), len(self.data.labels), attention).to(self.device)

    def draw(self, count: int, **fields: object) -> list[Example]:
        chosen = self.rng.choice(len(self.data.train), count, replace=False)
        return self.task.codec.encode([{**self.data.train[index], **fields} for index in chosen.tolist()])

    def forward_operations(self, examples: Sequence[Example]) -> float:
        """In the products with weights that a forward pass needs. Padding and attention earn nothing."""
        spec = self.task.learner.spec
        layer, keys_and_values = 4 * spec.width**2 + 2 * spec.width * spec.hidden, 2 * spec.width**2
        by_token = (spec.depth - 1) * layer + keys_and_values
        by_row = layer - keys_and_values + spec.width * (spec.width + spec.classes)
        return 2.0 * sum(by_token * example.length + by_row for example in examples)
