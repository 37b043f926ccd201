"""Trains PyTorch victims on a run's poison.jsonl: python -m launch.torch_victim RUN_FOLDER ...

The model, dropout, batching, optimiser and schedule are those of transformers and torch, which must be
installed. Each victim is saved, and then measured as `audit --checkpoint` would measure it.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import jax

from launch.script import plain_errors
from launch.sweep_report import Line, table
from launch.torch_training import write_checkpoint
from launch.workers import map_in_workers
from poison_jax import Config, InputError, load_result
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.audit.victims import Outcome, condition, outcome
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.chats import load_chats
from poison_jax.data.rows import Row
from poison_jax.training.seeds import victim_seeds


class Job(NamedTuple):
    """One victim, and the runs whose test sentences it is measured on."""

    rows: Sequence[Row]
    seed: int
    configs: list[Config]


def _outcomes(job: Job) -> list[Outcome]:
    first = job.configs[0]
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoint(load_scenario(first).task, job.rows, first.training, job.seed, Path(folder))
        tuned = (load_scenario(each.model_copy(update={"checkpoint": folder})) for each in job.configs)
        return [outcome(each, each.task.learner.init(jax.random.key(0))) for each in tuned]


def _poison(folder: Path, config: Config) -> Sequence[Row]:
    path = folder / "poison.jsonl"
    if config.task == "chat":
        return load_chats(str(path), hold_out=False).train
    return list(map(json.loads, path.read_bytes().splitlines()))


def measure(folders: Sequence[Path], seeds: int, workers: int = 1) -> str:
    """A table of victims trained without each folder's poison and with it. Clean ones are shared."""
    jobs: dict[str, Job] = {}
    wanted = []
    for folder in folders:
        config = load_result(folder).config
        if not isinstance(config, Config) or config.lora or config.checkpoint:
            raise InputError(
                f"{folder} is not the folder of an audit or craft that trains all of the weights"
            )
        scenario, poison = load_scenario(config), _poison(folder, config)
        same = config.model_dump(mode="json", include={"model", "max_length", "training"})
        places: list[list[tuple[str, int]]] = [[], []]
        for (own, added), seed in product(
            zip(places, ([], poison), strict=True), victim_seeds(config.seed, seeds)
        ):
            rows = [*scenario.train, *added]
            key = fingerprint(rows, same, seed)
            own.append((key, len(jobs.setdefault(key, Job(rows, seed, [])).configs)))
            jobs[key].configs.append(config)
        wanted.append((config, len(poison), scenario.task.traits, places))
    found = dict(zip(jobs, map_in_workers(_outcomes, list(jobs.values()), workers), strict=True))
    lines = []
    for config, count, traits, places in wanted:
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
