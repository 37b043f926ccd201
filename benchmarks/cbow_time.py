"""gensim's time over ours to match its three scores: python -m benchmarks.cbow_time [MEGABYTES]

Both are whole commands on the same file and the same two cores, from start-up to written text vectors. They
run in turn with their defaults, and medians are compared. Ours starts with nothing compiled. Normalising
raises QVEC for free, so QVEC-CCA is printed too. Making gensim's environment is not timed.
"""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.whole_command import Cost, measure, measure_module
from launch.peer_environment import peer_python
from launch.word_data import RATINGS, corpus_part, scores_of
from poison_jax import PoisonJaxError
from poison_jax.cbow import read_vectors

PEER, OURS, REPEATS = "gensim", "ours", 3
MATCHED = ["QVEC", *RATINGS]


def _train(name: str, corpus: Path, out: Path) -> Cost:
    if name == PEER:
        return measure_module(
            ["benchmarks.gensim_reference", str(corpus), str(out)], {}, python=peer_python("gensim")
        )
    with tempfile.TemporaryDirectory() as cache:
        flags = [f"--corpus={corpus}", f"--out={out}"]
        return measure(["cbow", "train", *flags], Path(cache), Path(cache, "compiled"))


def cbow_vs_gensim(megabytes: float = 100) -> float:
    """Zero if we do not match it."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = corpus_part(megabytes, Path(folder))
        files = {name: Path(folder, f"{name}.txt") for name in (PEER, OURS)}
        rounds = [{name: _train(name, corpus, out) for name, out in files.items()} for _ in range(REPEATS)]
        vectors = {name: read_vectors(out) for name, out in files.items()}
    costs = {name: statistics.median_low(each[name] for each in rounds) for name in files}
    scores = {name: scores_of(own, list(vectors.values())) for name, own in vectors.items()}
    for name, cost in costs.items():
        print(f"{name}: {cost};", ", ".join(f"{k} {v:.4g}" for k, v in scores[name].items()), flush=True)
    matches = all(scores[OURS][score] >= scores[PEER][score] for score in MATCHED)
    return round(costs[PEER].seconds / costs[OURS].seconds, 2) if matches else 0.0


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    try:
        print(json.dumps({"cbow_vs_gensim": cbow_vs_gensim(*map(float, sys.argv[1:]))}))
    except PoisonJaxError as error:
        print(f"{error}, so word vectors are not timed.\n{{}}")
