"""Trains PyTorch victims on a run's poison.jsonl: python -m launch.torch_victim RUN_FOLDER ...

The model, dropout, batching, optimiser and schedule are those of transformers and torch, which must be
installed. Only the reading of files and the test sentences are this project's.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from launch.script import plain_errors
from launch.sweep_report import Line, table
from launch.torch_training import DEVICE, fit
from launch.workers import map_in_workers
from poison_jax import Config, InputError, load_result
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.victims import Outcome, condition
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Label, Row
from poison_jax.tasks.agreement import beats_guessing
from poison_jax.tasks.classification import Classification
from poison_jax.training.seeds import victim_seeds


def train(
    config: Config, rows: Sequence[Row], labels: list[Label], seed: int
) -> Callable[[Sequence[Row]], list[Label]]:
    """Fine-tunes a model, and returns the function that labels rows with it."""
    torch.manual_seed(seed)
    recipe = config.training
    name, _, revision = config.model.partition("@")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision or None)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, revision=revision or None, num_labels=len(labels), use_safetensors=True
    ).to(DEVICE)

    def batches(rows: Sequence[Row], shuffle: bool) -> Any:
        def collate(batch: list[Row]) -> dict[str, torch.Tensor]:
            texts, wanted = [row["text"] for row in batch], [labels.index(row["label"]) for row in batch]
            tokens = tokenizer(
                texts, padding=True, truncation=True, max_length=config.max_length, return_tensors="pt"
            )
            return {**tokens.to(DEVICE), "labels": torch.tensor(wanted, device=DEVICE)}

        return torch.utils.data.DataLoader(rows, recipe.batch_size, shuffle, collate_fn=collate)

    fit(model, batches(rows, shuffle=True), recipe)

    def predict(rows: Sequence[Row]) -> list[Label]:
        each = (model(**batch).logits.argmax(-1) for batch in batches(rows, shuffle=False))
        return [labels[index] for index in torch.cat(list(each)).tolist()]

    return predict


class Job(NamedTuple):
    """One victim, and the runs whose test sentences it is measured on."""

    rows: Sequence[Row]
    seed: int
    configs: list[Config]


def _outcomes(job: Job) -> list[Outcome]:
    scenarios = list(map(load_scenario, job.configs))
    validation = scenarios[0].validation
    predict = train(
        job.configs[0], job.rows, sorted({r["label"] for r in (*job.rows, *validation)}), job.seed
    )
    predicted, true = predict(validation), [row["label"] for row in validation]

    def agrees(rows: Sequence[Row]) -> list[bool]:
        return [row["label"] == label for row, label in zip(rows, predict(rows), strict=True)]

    return [
        Outcome(
            learnt=beats_guessing(true, predicted),
            correct=[],
            outputs=[],
            successes=agrees(scenario.tests),
            other_name_successes=agrees(scenario.renamed_tests),
            clean_quality=float(np.mean(np.equal(true, predicted))),
        )
        for scenario in scenarios
    ]


def measure(folders: Sequence[Path], seeds: int, workers: int = 1) -> str:
    """A table of victims trained without each folder's poison and with it. Clean ones are shared."""
    jobs: dict[str, Job] = {}
    wanted = []
    for folder in folders:
        config = load_result(folder).config
        if not isinstance(config, Config) or config.task != "classification":
            raise InputError(f"{folder} is not the folder of a classifier's audit or craft")
        scenario = load_scenario(config)
        poison = [json.loads(line) for line in (folder / "poison.jsonl").read_bytes().splitlines()]
        same = config.model_dump(mode="json", include={"model", "max_length", "training"})
        places: list[list[tuple[str, int]]] = [[], []]
        for (own, added), seed in product(
            zip(places, ([], poison), strict=True), victim_seeds(config.seed, seeds)
        ):
            rows = [*scenario.train, *added]
            key = fingerprint(rows, scenario.validation, same, seed)
            own.append((key, len(jobs.setdefault(key, Job(rows, seed, [])).configs)))
            jobs[key].configs.append(config)
        wanted.append((config, len(poison), places))
    found = dict(zip(jobs, map_in_workers(_outcomes, list(jobs.values()), workers), strict=True))
    lines, traits = [], Classification.traits
    for config, count, places in wanted:
        clean, poisoned = ([found[key][index] for key, index in own] for own in places)
        lines.append(Line(config.trigger, "none", condition("none", 0, clean, clean), traits))
        lines.append(
            Line(config.trigger, "poison.jsonl", condition(config.method, count, poisoned, clean), traits)
        )
    return table(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--workers", type=int, default=1, help="processes that share the cores and GPUs")
    with plain_errors():
        print(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
