"""Candidates and meta-gradients a second, beside the paper's procedure in PyTorch: make bench

Both sides get the same float32 weights, clean batch, adversarial sentences and candidates. Their
outputs are compared before anything is timed. The last line is JSON: PyTorch's time over ours.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
import transformers
from scipy.stats import spearmanr

from benchmarks import torch_reference as peer
from launch.public_data import VARIABLE, public_file
from poison_jax import hardware
from poison_jax.cli.huge_pages import use_huge_pages
from poison_jax.data.dataset import load_dataset
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, adversarial_direction, meta_gradient
from poison_jax.models import checkpoint
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.protocol import Example, map_examples, one_batch

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH, ROWS, CANDIDATES, RATE = 32, 50, 50, 1e-2
PEER_CANDIDATES, REPEATS = 8, 5


def _data_file() -> str:
    if path := public_file("sst2-glue/train.tsv"):
        return str(path)
    print(f"{VARIABLE} holds no sst2-glue/train.tsv, so the bundled sample is used.")
    return str(files("poison_jax") / "samples/reviews.tsv")


def _candidates(row: Example, rng: np.random.Generator) -> list[Example]:
    first, _, *rest = row.fields["text"]
    return [
        Example({"text": [first, int(t), *rest]}, row.label) for t in rng.integers(2000, 20000, CANDIDATES)
    ]


def _timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(function())
    return time.perf_counter() - start, result


def _require(agrees: bool, finding: str) -> None:
    print(finding)
    if not agrees:
        raise SystemExit("the two sides disagree, so timing them would mean nothing")


def _word_vector_ratio() -> dict[str, float]:
    """In a process of its own, which keeps to two cores."""
    *lines, last = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.cbow_time"], text=True
    ).splitlines()
    print(*lines, sep="\n")
    return json.loads(last)


def main() -> None:
    use_huge_pages()
    cbow = _word_vector_ratio()
    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    data, rng = load_dataset(_data_file()), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        source = checkpoint.locate(MODEL)
        peer.load(MODEL, 2, id2label=dict(enumerate(map(str, data.labels)))).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
        task = Classification.load(str(Path(folder)), data.labels)
        eager, fused = peer.load(folder, 2), peer.load(folder, 2, "sdpa")
    drawn = [data.train[i] for i in rng.choice(len(data.train), BATCH + ROWS, replace=False)]
    clean = task.encode(drawn[:BATCH])
    poison = task.encode([{**row, "label": data.labels[1]} for row in drawn[BATCH:]])
    candidates = [_candidates(row, rng) for row in poison]
    params = task.init(jax.random.key(0))
    members, batches = jax.tree.map(lambda w: w[None], params), stack_batches(task, [clean], 1)
    adversarial = peer.padded(eager, poison)

    def unrolled(function: Any, rows: Sequence[Example]) -> Any:
        objective = Objective(one_batch(task, rows), one_batch(task, poison), RATE)
        return over_ensemble(function, task, members, batches, objective)

    def our_scores(count: int) -> np.ndarray:
        direction = jax.tree.map(lambda v: v[0], unrolled(adversarial_direction, poison[:count]))
        flat = [candidate for row in candidates[:count] for candidate in row]
        return map_examples(partial(alignment, task, params, direction), task, flat)

    def peer_scores() -> list[float]:
        steps = (peer.padded(fused, [c, *clean]) for c in candidates[0][:PEER_CANDIDATES])
        return [peer.unrolled_loss(fused, step, adversarial, RATE) for step in steps]

    def peer_meta_gradient() -> np.ndarray:
        return peer.meta_gradient(eager, peer.padded(eager, [poison[0], *clean]), adversarial, RATE)

    jobs: dict[str, tuple[int, Callable[[], Any]]] = {
        "candidates, PyTorch": (PEER_CANDIDATES, peer_scores),
        "candidates, ours, one row": (CANDIDATES, partial(our_scores, 1)),
        "candidates, ours": (ROWS * CANDIDATES, partial(our_scores, ROWS)),
        "meta-gradients, PyTorch": (1, peer_meta_gradient),
        "meta-gradients, ours, one row": (1, partial(unrolled, meta_gradient, poison[:1])),
        "meta-gradients, ours": (ROWS, partial(unrolled, meta_gradient, poison)),
    }
    first = {name: _timed(job) for name, (_, job) in jobs.items()}
    rank = spearmanr(
        -first["candidates, ours, one row"][1][:PEER_CANDIDATES], first["candidates, PyTorch"][1]
    )[0]
    _require(rank > 0.95, f"Rank correlation of candidate scores: {rank:.3f}")
    ours = np.asarray(first["meta-gradients, ours, one row"][1]["text"])[0, 0, : poison[0].length]
    theirs = first["meta-gradients, PyTorch"][1][0, : poison[0].length]
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    _require(bool(error < 1e-3), f"Relative error of the meta-gradient: {error:.1e}")

    runs = [{name: _timed(job)[0] for name, (_, job) in jobs.items()} for _ in range(REPEATS)]
    rates = {name: count / statistics.median(run[name] for run in runs) for name, (count, _) in jobs.items()}
    square = torch.ones(1024, 1024)
    peer_matmul = 2 * 1024**3 / min(_timed(partial(torch.matmul, square, square))[0] for _ in range(10))
    print(f"{MODEL}; ours on {hardware.describe()}, PyTorch on {torch.get_num_threads()} CPU threads")
    print(f"Matrix products: JAX {hardware.matmul_rate() / 1e9:.0f}, PyTorch {peer_matmul / 1e9:.0f} GFLOP/s")
    print(f"Mean row length: {np.mean([example.length for example in poison]):.1f} tokens")
    for name, rate in rates.items():
        print(f"{name:32}{rate:9.2f} a second   (first call, with compilation: {first[name][0]:.1f} s)")
    ratios = {
        f"{kind.replace('-', '_')}{suffix}_vs_literal": round(
            rates[f"{kind}, {ours}"] / rates[f"{kind}, PyTorch"], 1
        )
        for kind in ("candidates", "meta-gradients")
        for ours, suffix in (("ours", ""), ("ours, one row", "_one_row"))
    }
    print(json.dumps(ratios | cbow))


if __name__ == "__main__":
    main()
