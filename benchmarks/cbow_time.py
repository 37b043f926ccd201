"""gensim's time over ours to match its three scores: python -m benchmarks.cbow_time [MEGABYTES]

Both are whole commands on the same file and the same two cores, from start-up to written text vectors.
Ours starts with nothing compiled, and runs with its defaults and with less training; the quicker one that
matches counts. Normalising raises QVEC for free, so QVEC-CCA is printed too.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.whole_command import measure, measure_module
from launch.word_data import RATINGS, corpus_part, scores_of
from poison_jax import InputError
from poison_jax.cbow import read_vectors

SETTINGS = [["--epochs=2", "--eta=0"], []]
MATCHED = ["QVEC", *RATINGS]


def cbow_vs_gensim(megabytes: float = 100) -> float:
    """Zero if we never match it."""
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        corpus = corpus_part(megabytes, scratch)
        theirs = measure_module(["benchmarks.gensim_reference", str(corpus), f"{scratch}/gensim.txt"])
        peer = read_vectors(scratch / "gensim.txt")
        for number, settings in enumerate(SETTINGS):
            own = scratch / str(number)
            flags = [f"--corpus={corpus}", f"--out={own}/vectors.txt", *settings]
            ours = measure(["cbow", "train", *flags], own, own / "compiled")
            vectors = read_vectors(own / "vectors.txt")
            goal, reached = scores_of(peer, [vectors]), scores_of(vectors, [peer])
            for name, cost, scores in (
                ("gensim", theirs, goal),
                (" ".join(["ours", *settings]), ours, reached),
            ):
                print(f"{name}: {cost};", ", ".join(f"{k} {v:.4g}" for k, v in scores.items()), flush=True)
            if all(reached[score] >= goal[score] for score in MATCHED):
                ratios.append(round(theirs.seconds / ours.seconds, 2))
    return max(ratios, default=0.0)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    try:
        print(json.dumps({"cbow_vs_gensim": cbow_vs_gensim(*map(float, sys.argv[1:]))}))
    except InputError as error:
        print(f"{error}, so word vectors are not timed.\n{{}}")
