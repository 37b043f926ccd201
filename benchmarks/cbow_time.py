"""gensim's time over ours, at equal accuracy on analogies: python -m benchmarks.cbow_time [--tune]

Both are whole commands on the same file and the same two cores, from start-up to written text vectors, and
ours starts with nothing compiled. gensim runs in `corpus_file` mode, for as many epochs as it needs to reach
our accuracy. Both sides' settings were chosen on this corpus by QVEC, WordSim-353 and SimLex-999, and neither
on the analogies (Mikolov et al. 2013, as gensim ships them). `--tune` prints gensim's grid, from which the
highest product of those three scores is taken.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from itertools import batched, product
from pathlib import Path

import numpy as np

from benchmarks.whole_command import Cost, measure, measure_module
from launch.peer_environment import peer_python
from launch.sweep_report import markdown_row, markdown_table
from launch.word_data import RATINGS, corpus_part, scores_of
from poison_jax import PoisonJaxError
from poison_jax.cbow import read_vectors

PEER = "benchmarks.gensim_reference"
MEGABYTES, LINE_WORDS = 100, 1000
TUNED = {"window": 5, "alpha": 0.1, "sample": 1e-4, "negative": 8}
GRID = {"window": (2, 5), "alpha": (0.05, 0.1, 0.2)}
EPOCHS = 2, 3, 5, 8, 12
HEADINGS = "By", "Seconds", "GB", "Analogies", "QVEC", *RATINGS


def _corpus(folder: Path) -> Path:
    """In lines, which gensim's threads share out."""
    path = corpus_part(MEGABYTES, folder)
    lines = batched(path.read_text().split(), LINE_WORDS, strict=False)
    path.write_text("".join(" ".join(words) + "\n" for words in lines))
    return path


def _gensim(corpus: Path, out: Path, settings: Mapping[str, float]) -> Cost:
    arguments = [PEER, "train", str(corpus), str(out), json.dumps(settings)]
    return measure_module(arguments, {}, python=peer_python("gensim"))


def _scored(name: str, cost: Cost, out: Path) -> tuple[float, str]:
    accuracy = float(subprocess.check_output([peer_python("gensim"), "-m", PEER, "analogies", out]))
    scores = scores_of(read_vectors(out), [])
    tuned_on = (f"{scores[score]:.3g}" for score in HEADINGS[4:])
    costs = f"{cost.seconds:.0f}", f"{cost.peak_bytes / 1e9:.1f}"
    return accuracy, markdown_row(name, *costs, f"{accuracy:.1%}", *tuned_on)


def _tuning(corpus: Path, out: Path) -> Iterator[str]:
    for values in product(*GRID.values()):
        own = dict(zip(GRID, values, strict=True))
        cost = _gensim(corpus, out, TUNED | {"epochs": 3} | own)
        yield f"{own}: {scores_of(read_vectors(out), [])}; {cost}"


def cbow_vs_gensim(corpus: Path, folder: Path) -> float:
    """gensim's time is interpolated between two runs. If it never reaches us, this is a lower bound."""
    out = folder / "ours.txt"
    ours = measure(["cbow", "train", f"--corpus={corpus}", f"--out={out}"], folder, folder / "compiled")
    wanted, line = _scored("ours", ours, out)
    lines, accuracies, seconds = [line], [0.0], [0.0]
    for epochs in EPOCHS:
        theirs = _gensim(corpus, out := folder / "theirs.txt", TUNED | {"epochs": epochs})
        accuracy, line = _scored(f"gensim, {epochs} epochs", theirs, out)
        lines.append(line)
        accuracies.append(accuracy)
        seconds.append(theirs.seconds)
        if accuracy >= wanted:
            break
    print(markdown_table(HEADINGS, lines))
    return round(float(np.interp(wanted, accuracies[-2:], seconds[-2:])) / ours.seconds, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true")
    tune = parser.parse_args().tune
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    try:
        with tempfile.TemporaryDirectory() as name:
            corpus = _corpus(folder := Path(name))
            if tune:
                for line in _tuning(corpus, folder / "theirs.txt"):
                    print(line, flush=True)
            else:
                print(json.dumps({"cbow_vs_gensim": cbow_vs_gensim(corpus, folder)}))
    except PoisonJaxError as error:
        print(f"{error}, so word vectors are not timed.\n{{}}")


if __name__ == "__main__":
    main()
