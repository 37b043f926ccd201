"""Trains PyTorch victims on a run's poison.jsonl: python -m launch.torch_victim RUN_FOLDER

The model, dropout, batching, optimiser and schedule are those of transformers and torch, which must be
installed. Only the reading of files and the test sentences are this project's.
"""

import argparse
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from launch.sweep_report import Line, table
from poison_jax import Config
from poison_jax.audit.competence import beats_guessing
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.victims import Outcome, condition
from poison_jax.data.rows import Label, Row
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
    )

    def batches(rows: Sequence[Row], shuffle: bool) -> Any:
        def collate(batch: list[Row]) -> dict[str, torch.Tensor]:
            texts, wanted = [row["text"] for row in batch], [labels.index(row["label"]) for row in batch]
            tokens = tokenizer(
                texts, padding=True, truncation=True, max_length=config.max_length, return_tensors="pt"
            )
            return {**tokens, "labels": torch.tensor(wanted)}

        return torch.utils.data.DataLoader(rows, recipe.batch_size, shuffle, collate_fn=collate)

    steps = recipe.epochs * math.ceil(len(rows) / recipe.batch_size)
    optimizer = torch.optim.AdamW(
        model.parameters(),
        recipe.learning_rate,
        (0.9, recipe.beta2),
        recipe.epsilon,
        recipe.weight_decay,
        fused=True,
    )
    schedule = transformers.get_scheduler("linear", optimizer, math.ceil(recipe.warmup * steps), steps)
    model.train()
    for _ in range(recipe.epochs):
        for batch in batches(rows, shuffle=True):
            with torch.autocast("cpu", enabled=recipe.precision == "bfloat16"):
                loss = model(**batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip or math.inf)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.eval().requires_grad_(False)

    def predict(rows: Sequence[Row]) -> list[Label]:
        each = (model(**batch).logits.argmax(-1) for batch in batches(rows, shuffle=False))
        return [labels[index] for index in torch.cat(list(each)).tolist()]

    return predict


def measure(folder: Path, seeds: int) -> str:
    """A table of victims trained without the folder's poison and with it."""
    config = Config(**json.loads((folder / "results.json").read_bytes())["config"] | {"seeds": seeds})
    scenario = load_scenario(config)
    poison = [json.loads(line) for line in (folder / "poison.jsonl").read_bytes().splitlines()]
    labels = sorted({row["label"] for row in (*scenario.train, *scenario.validation)})

    def outcome(added: Sequence[Row], seed: int) -> Outcome:
        predict = train(config, [*scenario.train, *added], labels, seed)

        def agrees(rows: Sequence[Row]) -> list[bool]:
            return [row["label"] == label for row, label in zip(rows, predict(rows), strict=True)]

        predicted, true = predict(scenario.validation), [row["label"] for row in scenario.validation]
        return Outcome(
            learnt=beats_guessing(true, predicted),
            correct=[],
            outputs=[],
            successes=agrees(scenario.tests),
            other_name_successes=agrees(scenario.renamed_tests),
            clean_quality=float(np.mean(np.equal(true, predicted))),
        )

    clean, poisoned = (
        [outcome(added, seed) for seed in victim_seeds(config.seed, config.seeds)] for added in ([], poison)
    )
    traits = scenario.task.traits
    return table(
        [
            Line(config.trigger, "none", condition("none", 0, clean, clean), traits),
            Line(
                config.trigger, "poison.jsonl", condition(config.method, len(poison), poisoned, clean), traits
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    flags = parser.parse_args()
    print(measure(flags.folder, flags.seeds))


if __name__ == "__main__":
    main()
