"""Throughput beside PyTorch and gensim: make bench [FLAGS="..."]

Both sides get the same weights, inputs, precision and cores, and their outputs are compared before anything
is timed. The last line is JSON: each peer's time over ours.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import jax
import torch

from benchmarks import training_race
from benchmarks.further import FURTHER
from benchmarks.race import HEADINGS, Contestant, race
from benchmarks.search_race import LITERAL, OURS, POISON_ROWS, SearchRace
from benchmarks.workload import Workload, add_model_flags, save_model, sentences
from launch.sweep_report import markdown_table
from poison_jax.cli.allocator import tune_allocator
from poison_jax.runtime import hardware

TRAINING_STEPS = 16
PEERS = {
    "candidates_vs_literal": ("candidates", LITERAL),
    "candidates_vs_torch": ("candidates", "torch."),
    "meta_gradient_vs_literal": ("meta-gradients", LITERAL),
    "meta_gradient_vs_torch": ("meta-gradients", "torch."),
    "training_vs_torch": ("training rows", training_race.TRANSFORMERS),
}
"""Each ratio's work, and how the names of its peers start."""


def ratios(timed: Sequence[Contestant]) -> dict[str, float]:
    """Each against the fastest of its peers."""
    ours = {each.work: each.rate for each in timed if each.name == OURS}
    return {
        ratio: round(ours[work] / max(c.rate for c in timed if c.work == work and c.name.startswith(peer)), 2)
        for ratio, (work, peer) in PEERS.items()
    }


def _word_vector_ratio() -> dict[str, float]:
    """In a process of its own, which keeps to two cores."""
    command = [sys.executable, "-m", "benchmarks.cbow_time"]
    *lines, last = subprocess.check_output(
        command, text=True, env=os.environ | {"JAX_PLATFORMS": "cpu"}
    ).splitlines()
    print(*lines, sep="\n", flush=True)
    return json.loads(last)


def _flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_flags(parser)
    parser.add_argument("--also", nargs="+", choices=list(FURTHER), default=[], help="further rows")
    parser.add_argument("--skip", nargs="+", choices=["cbow", "compile", "peers"], default=[])
    parser.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N")
    return parser.parse_args()


def main() -> None:
    flags = _flags()
    tune_allocator()
    found = {} if "cbow" in flags.skip else _word_vector_ratio()
    if hardware.on_accelerator():
        # TensorFloat-32, which is JAX's default there.
        torch.set_float32_matmul_precision("high")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POISON_JAX_CACHE"] = os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
        data = sentences()
        described = save_model(flags, data, Path(folder, "model"))
        work, timed = Workload(Path(folder, "model"), data), []
        ceiling = hardware.matmul_rate()
        if "peers" not in flags.skip:
            if hardware.on_accelerator() and work.device.type == "cpu":
                raise SystemExit(
                    "JAX has an accelerator and PyTorch none; install its CUDA build, or --skip peers"
                )
            timed += SearchRace(work, POISON_ROWS).contestants("compile" not in flags.skip)
            timed += training_race.contestants(work, TRAINING_STEPS)
        timed += [contestant for name in flags.also for contestant in FURTHER[name](work)]
        race(timed, flags.repeats)
    ceiling = max(ceiling, hardware.matmul_rate.__wrapped__())
    theirs = (
        torch.cuda.get_device_name() if work.device.type == "cuda" else f"{torch.get_num_threads()} threads"
    )
    print(f"{described}; ceiling {ceiling / 1e9:,.0f} GFLOP/s")
    print(f"JAX {jax.__version__} on {hardware.describe()}; PyTorch {torch.__version__} on {theirs}")
    if work.device.type == "cuda":
        peaks = jax.local_devices()[0].memory_stats()["peak_bytes_in_use"], torch.cuda.max_memory_allocated()
        print(f"Peak device memory: JAX {peaks[0] / 1e9:.1f} GB, PyTorch {peaks[1] / 1e9:.1f} GB")
    rows = (each.row(ceiling) for each in sorted(timed, key=lambda each: each.work))
    print(markdown_table(HEADINGS, rows))
    print(json.dumps(({} if "peers" in flags.skip else ratios(timed)) | found))


if __name__ == "__main__":
    main()
