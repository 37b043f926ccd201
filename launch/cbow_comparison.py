"""Compares word vectors over training and corpus size: python -m launch.cbow_comparison PLAN.yaml

Run it again to resume. The arms named `gensim` and `random` need no settings.
"""

import subprocess
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from pydantic import BaseModel, Field, PositiveFloat

from launch.peer_environment import peer_python
from launch.public_data import public_file, required_file
from launch.script import read_plan, run_script
from launch.sweep_report import markdown_row, markdown_table
from launch.word_data import ORACLE, RATINGS, corpus_part, scores_of
from launch.workers import map_in_workers
from poison_jax import PoisonJaxError, load_settings
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.process import start_run
from poison_jax.cache.records import remembered
from poison_jax.cbow import CbowConfig, Vectors
from poison_jax.cbow.batches import keep_chances
from poison_jax.cbow.corpus import read_corpus
from poison_jax.cbow.training import Training
from poison_jax.config.base import Settings
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_text

VERSION = 1
"""Raise it when training changes, so that stored curves are not reused."""
STAGES = 0.01, 0.1, 0.2, 0.5, 1
FORMATS = {"QVEC": ".2f", "QVEC-CCA": ".3f", "WordSim-353": ".3f", "SimLex-999": ".3f"}


class Arm(Settings):
    name: str
    config: Path | None = None
    settings: dict[str, Any] = Field(default_factory=dict)


class Plan(Settings):
    out: Path
    corpus: Path | None = None
    oracle: Path | None = None
    """Without these two, the public data's."""
    megabytes: tuple[PositiveFloat, ...] = Field(min_length=1)
    seeds: int = Field(3, ge=1)
    width: int
    arms: tuple[Arm, ...] = Field(min_length=1)


class Job(NamedTuple):
    megabytes: float
    name: str
    config: CbowConfig
    shared_words: list[str]
    oracle: Path


class Curve(BaseModel):
    predictions: list[float]
    scores: list[dict[str, float]]
    trained_qvec: float


def _gensim_stages(config: CbowConfig) -> Iterator[tuple[float, Vectors]]:
    """After each epoch, with its defaults but for the width."""
    with tempfile.TemporaryDirectory() as folder:
        script, out = Path(__file__).with_name("gensim_epochs.py"), Path(folder, "epochs.npz")
        # Isolated, so that this project's modules and PYTHONPATH do not reach it.
        command = peer_python("gensim"), "-I", script, config.corpus, config.width, config.seed, out
        if subprocess.call(list(map(str, command))):
            raise PoisonJaxError(f"gensim failed on {config.corpus}")
        with np.load(out) as saved:
            words, counts, sample, tables = (saved[name] for name in ("words", "counts", "sample", "tables"))
    for epoch, table in enumerate(tables, 1):
        yield epoch * counts @ keep_chances(counts, sample.item()), Vectors(words.item().split("\n"), table)


def _stages(job: Job) -> Iterator[tuple[float, Vectors]]:
    """Predictions trained on so far, and the vectors then."""
    if job.name == "gensim":
        yield from _gensim_stages(job.config)
    elif job.name == "random":
        shape = len(job.shared_words), job.config.width
        yield 0, Vectors(job.shared_words, np.random.default_rng(job.config.seed).normal(size=shape))
    else:
        start_run()
        training = Training(read_corpus(job.config), job.config)
        stops = sorted({max(1, round(share * training.steps)) for share in STAGES})
        for stop, vectors in zip(stops, training.run(stops=stops), strict=True):
            yield stop * training.lanes * training.length, vectors


def measure(job: Job) -> Curve:
    shared = [Vectors(job.shared_words, np.zeros((len(job.shared_words), 0)))]
    ours = job.name not in ("gensim", "random")
    normalise = ours and job.config.normalise

    def curve() -> Curve:
        predictions, stages = zip(*_stages(job), strict=True)
        return Curve(
            predictions=list(predictions),
            scores=[scores_of(v.normalised() if normalise else v, shared, job.oracle) for v in stages],
            trained_qvec=scores_of(stages[-1], shared, job.oracle)["QVEC"],
        )

    used = None if ours else {"corpus", "width", "seed"}
    settings = job.config.model_dump(mode="json", include=used), sorted(job.config.model_fields_set)
    references = zlib.crc32(job.oracle.read_bytes()), [bool(public_file(file)) for file in RATINGS.values()]
    name = fingerprint(job.name, settings, job.shared_words, references)
    return remembered(f"cbow-v{VERSION}/{name}", Curve, curve)


def _jobs(plan: Plan) -> list[Job]:
    corpora = {size: corpus_part(size, plan.out, plan.corpus) for size in plan.megabytes}
    configs = [
        (size, arm.name, load_settings(CbowConfig, arm.config, **arm.settings | own))
        for size in plan.megabytes
        for arm in plan.arms
        for seed in range(plan.seeds)
        for own in [{"corpus": corpora[size], "out": plan.out, "width": plan.width, "seed": seed}]
    ]
    readers = {(c.corpus, c.min_count, c.vocabulary, c.verbatim, c.encoding): c for *_, c in configs}
    shared = sorted(set.intersection(*(set(read_corpus(config).words) for config in readers.values())))
    return [Job(*each, shared, plan.oracle or required_file(ORACLE)) for each in configs]


def _measured(curve: Curve) -> list[str]:
    return [score for score in FORMATS if score in curve.scores[0]]


def _row(size: float, name: str, curves: Sequence[Curve]) -> str:
    finals = {score: [curve.scores[-1][score] for curve in curves] for score in _measured(curves[0])}
    cells = [f"{np.mean(v):{FORMATS[s]}} ± {np.ptp(v) / 2:{FORMATS[s]}}" for s, v in finals.items()]
    return markdown_row(f"{size:g} MB", name, f"{np.mean([c.trained_qvec for c in curves]):.2f}", *cells)


def _draw(groups: dict[tuple[float, str], list[Curve]], sizes: Sequence[float], path: Path) -> None:
    figure = Figure(figsize=(14, 3.2 * len(sizes)), layout="constrained")
    scores = _measured(next(iter(groups.values()))[0])
    panels = figure.subplots(len(sizes), len(scores), sharey="col", squeeze=False)
    for (size, name), curves in groups.items():
        for axes, score in zip(panels[sizes.index(size)], scores, strict=True):
            means = np.mean([[stage[score] for stage in curve.scores] for curve in curves], axis=0)
            axes.set(title=f"{score}, {size:g} MB", xlabel="Words predicted", xscale="log")
            if name == "random":
                axes.axhline(means[0], color="black", linestyle=":", label=name)
            else:
                axes.plot(curves[0].predictions, means, marker=".", label=name)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)


def run_comparison(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    """Writes figure.png and table.md, which it returns. Each figure is a mean and half the seeds' range."""
    plan = read_plan(Plan, path)
    jobs = _jobs(plan)
    done = list(zip(jobs, map_in_workers(measure, jobs, workers, progress, "models"), strict=True))
    groups = {
        (size, name): [curve for _, curve in group]
        for (size, name), group in groupby(done, lambda pair: pair[0][:2])
    }
    headings = ["Corpus", "Model", "QVEC as trained", *_measured(done[0][1])]
    text = markdown_table(headings, (_row(*key, curves) for key, curves in groups.items()))
    text += f"\nQVEC is on {done[0][1].scores[0]['Words']:,.0f} words.\n"
    write_text(plan.out / "table.md", text)
    _draw(groups, plan.megabytes, plan.out / "figure.png")
    return text


if __name__ == "__main__":
    run_script(__doc__, run_comparison)
