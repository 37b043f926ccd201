"""What a scan costs: python -m benchmarks.scan_time

A whole `scan` is set against a process that only fine-tunes on the same file, and `--model-free` reads a
million rows. Each starts with nothing stored or compiled.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from benchmarks.whole_command import Cost, measure, measure_module
from launch.planted_data import clean_rows
from launch.prepare_data import MODEL
from launch.published_attacks import ATTACKS, planted
from poison_jax import ScanConfig, ScanResult, load_result, load_settings
from poison_jax.audit.inspection import Inspection
from poison_jax.audit.run_folder import json_lines
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import silent

ROWS, MANY_ROWS, RATE, TARGET = 2000, 1_000_000, 0.01, 2


def _fine_tune(train: Path) -> None:
    config = load_settings(ScanConfig, None, train=str(train), model=MODEL, out="unused")
    jax.block_until_ready(Inspection(config, silent).evidence.checkpoints)


def _joined(rows: Sequence[Row], count: int, rng: np.random.Generator) -> list[Row]:
    """Each is two rows of one label, so that hardly any is a copy."""
    texts = {label: [r["text"] for r in rows if r["label"] == label] for label in {r["label"] for r in rows}}
    return [
        {"text": f"{own[first]} {own[second]}", "label": label}
        for label, own in sorted(texts.items())
        for first, second in rng.integers(len(own), size=(count // len(texts), 2)).tolist()
    ]


def _scan(folder: Path, clean: Sequence[Row], size: int, *flags: str) -> tuple[Cost, ScanResult]:
    honest, poison = planted(
        clean, size, ATTACKS["name"], round(RATE * size), TARGET, np.random.default_rng(0)
    )
    folder.mkdir()
    (folder / "train.jsonl").write_bytes(json_lines([*honest, *poison]))
    arguments = ["scan", f"--train={folder}/train.jsonl", f"--model={MODEL}", f"--out={folder}/out", *flags]
    cost, result = measure(arguments, folder / "cache", folder / "compiled"), load_result(folder / "out")
    assert isinstance(result, ScanResult)
    return cost, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fine-tune", type=Path, help=argparse.SUPPRESS)
    if train := parser.parse_args().fine_tune:
        _fine_tune(train)
        return
    with tempfile.TemporaryDirectory() as name:
        scratch, news = Path(name), clean_rows("news")
        whole, result = _scan(scratch / "small", news, ROWS)
        arguments = ["benchmarks.scan_time", f"--fine-tune={scratch}/small/train.jsonl"]
        alone = measure_module(arguments, {"POISON_JAX_CACHE": str(scratch / "alone")})
        print(f"scan of {ROWS:,} rows: {whole}; found {[each.phrase for each in result.findings]}")
        print(f"one fine-tuning: {alone}; the scan takes {whole.seconds / alone.seconds:.1f} times as long")
        many = _joined(news, MANY_ROWS, np.random.default_rng(0))
        counted, result = _scan(scratch / "large", many, MANY_ROWS, "--model-free")
        print(f"--model-free on {result.rows:,} rows: {counted}; first {result.suspects[0].phrase!r}")


if __name__ == "__main__":
    main()
