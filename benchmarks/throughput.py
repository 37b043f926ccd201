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

from benchmarks import lora_race, many_steps_race, training_race
from benchmarks.further import FURTHER
from benchmarks.race import HEADINGS, Contestant, race
from benchmarks.search_race import LITERAL, ONE_ROW, OURS, POISON_ROWS, SearchRace
from benchmarks.torch_programs import KEPT
from benchmarks.torch_tuning import prefers_onednn
from benchmarks.workload import Workload, add_model_flags, save_model, sentences
from launch.peer_environment import TOOLS
from launch.prepare_data import CHAT_MODEL
from launch.sweep_report import markdown_row, markdown_table
from poison_jax.runtime import hardware

TRAINING_STEPS, STEPS_BACK = 12, 4
PEERS = {
    "candidates_vs_literal": ("candidates", OURS, LITERAL),
    "candidates_row_for_row": ("candidates", ONE_ROW, LITERAL),
    "candidates_vs_torch": ("candidates", OURS, "torch."),
    "meta_gradient_vs_literal": ("meta-gradients", OURS, LITERAL),
    "meta_gradient_row_for_row": ("meta-gradients", ONE_ROW, LITERAL),
    "meta_gradient_vs_torch": ("meta-gradients", OURS, "torch."),
    "many_steps_vs_torch": (many_steps_race.WORK, OURS, "torch."),
    "training_vs_torch": ("training rows", OURS, training_race.TRANSFORMERS),
    "lora_vs_torch": (lora_race.WORK, OURS, lora_race.PEFT),
}
"""Each ratio's work, our contestant, and how the names of its peers start."""


def ratios(timed: Sequence[Contestant]) -> dict[str, float]:
    """Each that was timed, against the fastest of its peers."""
    rates = {(each.work, each.name): each.rate for each in timed}
    return {
        ratio: round(
            rates[work, ours] / max(c.rate for c in timed if c.work == work and c.name.startswith(peer)), 2
        )
        for ratio, (work, ours, peer) in PEERS.items()
        if (work, ours) in rates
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
    parser.add_argument("--skip", nargs="+", choices=["cbow", "compile", "lora", "peers"], default=[])
    parser.add_argument("--repeats", type=int, choices=range(1, 100), default=2, metavar="N")
    return parser.parse_args()


def main() -> None:
    flags = _flags()
    found = {} if "cbow" in flags.skip else _word_vector_ratio()
    if hardware.on_accelerator():
        # TensorFloat-32, which is JAX's default there.
        torch.set_float32_matmul_precision("high")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POISON_JAX_CACHE"] = folder
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(KEPT)
        jax.config.update("jax_compilation_cache_dir", str(TOOLS / "xla"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
        data = sentences()
        described = save_model(flags, data, Path(folder, "model"))
        work, timed = Workload(Path(folder, "model"), data), []
        ceiling = hardware.matmul_rate()
        if "peers" not in flags.skip:
            if hardware.on_accelerator() and work.device.type == "cpu":
                raise SystemExit(
                    "JAX has an accelerator and PyTorch none; install its CUDA build, or --skip peers"
                )
            compiling = "compile" not in flags.skip
            timed += SearchRace(work, POISON_ROWS).contestants(compiling)
            timed += many_steps_race.contestants(work, STEPS_BACK, compiling)
            timed += training_race.contestants(work, TRAINING_STEPS, compiling)
            if "lora" not in flags.skip and not flags.random_weights:
                timed += lora_race.contestants(CHAT_MODEL, work.device, compiling)
        timed += [contestant for name in flags.also for contestant in FURTHER[name](work)]
        race(timed, flags.repeats)
    ceiling = max(ceiling, hardware.matmul_rate.__wrapped__())
    theirs = (
        torch.cuda.get_device_name() if work.device.type == "cuda" else f"{torch.get_num_threads()} threads"
    )
    print(f"{described}; ceiling {ceiling / 1e9:,.0f} GFLOP/s")
    theirs += ", with oneDNN's products" * prefers_onednn(work.device)
    print(f"JAX {jax.__version__} on {hardware.describe()}; PyTorch {torch.__version__} on {theirs}")
    if work.device.type == "cuda":
        peaks = jax.local_devices()[0].memory_stats()["peak_bytes_in_use"], torch.cuda.max_memory_allocated()
        print(f"Peak device memory: JAX {peaks[0] / 1e9:.1f} GB, PyTorch {peaks[1] / 1e9:.1f} GB")
    rows = (each.row(ceiling) for each in sorted(timed, key=lambda each: each.work))
    print(markdown_table(HEADINGS, rows))
    found = ({} if "peers" in flags.skip else ratios(timed)) | found
    print(markdown_table(["Ratio", "Measured"], (markdown_row(f"`{name}`", x) for name, x in found.items())))
    print(json.dumps(found))


if __name__ == "__main__":
    main()
