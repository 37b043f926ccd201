"""The memory that a run expects, beside its peak: python -m benchmarks.memory_check [TASK ...]

Each line is a process with nothing compiled. Rows and candidates are few, since they come in batches of
one size.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.whole_command import measure_module
from launch.sweep_report import markdown_row, markdown_table
from poison_jax import load_config
from poison_jax.attack.methods import Paper
from poison_jax.audit.experiment import Experiment
from poison_jax.runtime.progress import silent

ROWS, CANDIDATES = 160, 2
TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "classification": ("demo", {}),
    "lm": ("quick-lm", {"count": 50, "lm": {"samples": 16}}),
    "chat": ("quick-chat", {"count": 16, "lm": {"new_tokens": 4}}),
    "translation": ("configs/t5.yaml", {"count": 16}),
}
WORK = "a victim", "the paper's search"


def _experiment(task: str, work: str, folder: Path) -> Experiment:
    path, own = TASKS[task]
    lines = (source := Path(load_config(path, out="unused").train)).read_bytes().splitlines(keepends=True)
    (short := folder / source.name).write_bytes(b"".join(lines[:ROWS]))
    settings = {"train": str(short), "validation": None}
    config = load_config(path, **own, **settings, out="unused", effort="quick", training={"epochs": 1})
    return Experiment(
        "craft", config.model_copy(update={"method": "overlap" if work == WORK[0] else "paper"}), silent
    )


def _run(task: str, work: str, record: Path) -> None:
    experiment = _experiment(task, work, record.parent)
    record.write_text(json.dumps([experiment.config.model, experiment.memory]))
    if work == WORK[0]:
        experiment.outcome("none", 0)
    else:
        Paper.width = CANDIDATES
        experiment.poison("paper")


def _line(task: str, work: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "expected.json")
        arguments = ["benchmarks.memory_check", "--run", task, work, str(record)]
        peak = measure_module(arguments, {"POISON_JAX_CACHE": folder}).peak_bytes
        model, expected = json.loads(record.read_bytes())
    sizes = (f"{size / 1e9:.1f}" for size in (expected, peak))
    return markdown_row(Path(model).name, work, *sizes, f"{expected / peak - 1:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", choices=list(TASKS), metavar="TASK")
    parser.add_argument("--run", nargs=3, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.run:
        _run(flags.run[0], flags.run[1], Path(flags.run[2]))
    else:
        lines = [_line(task, work) for task, work in product(flags.tasks or TASKS, WORK)]
        print(markdown_table(["Model", "Work", "Expected (GB)", "Peak (GB)", "Error"], lines))


if __name__ == "__main__":
    main()
