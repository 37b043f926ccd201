"""Rows that `--also` adds. They time our side alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
from scipy.stats import spearmanr

from benchmarks.race import Contestant
from benchmarks.search_race import BATCH, OURS, POISON_ROWS, RATE, SearchRace
from benchmarks.training_race import RECIPE, our_training
from benchmarks.workload import Workload
from poison_jax import load_config
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.config.sections import LANGUAGE_MODEL
from poison_jax.data.rows import Row
from poison_jax.defenses.catalogue import DEFENSES
from poison_jax.defenses.evidence import Evidence
from poison_jax.gradients.alignment import alignment
from poison_jax.gradients.averaging import over_ensemble, stack_batches
from poison_jax.gradients.meta_gradient import Objective, meta_gradient
from poison_jax.tasks.batches import Example, map_examples, one_batch
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.task import Task
from poison_jax.tasks.weights import stacked

ROWS, RANKED_ROWS = 16, 500
PRODUCTS = {"float32": "highest", "TensorFloat-32": "tensorfloat32", "bfloat16": "BF16_BF16_F32"}


def _meta_gradients(
    label: str, task: Task, examples: Sequence[Example], members: int = 1, batches: int = 1, rows: int = ROWS
) -> Contestant:
    clean = stack_batches([examples[:BATCH]] * (members * batches), members)
    objective = Objective(one_batch(examples[-rows:]), one_batch(examples[-ROWS:]), RATE)
    ensemble = stacked([task.learner.init(jax.random.key(seed)) for seed in range(members)])
    run = partial(over_ensemble, meta_gradient, task.learner, ensemble, clean, objective)
    return Contestant(f"meta-gradients, {label}", OURS, run, rows)


def _language_model(work: Workload) -> tuple[Task, Sequence[Row]]:
    return LanguageModeling.load(LANGUAGE_MODEL), work.data.train[: 4 * BATCH]


def _translation_model(_: Workload) -> tuple[Task, Sequence[Row]]:
    scenario = load_scenario(load_config("quick-translation", model="small"))
    return scenario.task, scenario.train[: 4 * BATCH]


def _model(
    label: str, load: Callable[[Workload], tuple[Task, Sequence[Row]]], work: Workload
) -> Iterator[Contestant]:
    task, rows = load(work)
    examples, params = task.codec.encode(rows), task.learner.init(jax.random.key(0))
    yield Contestant(f"training rows, {label}", OURS, our_training(task, rows, len(rows) // BATCH), len(rows))
    scores = partial(map_examples, alignment, task.learner, examples, params, params)
    yield Contestant(f"candidates, {label}", OURS, scores, len(rows))
    yield _meta_gradients(label, task, examples)


def _generation(work: Workload) -> Iterator[Contestant]:
    for label, load in ("samples", _language_model), ("translations", _translation_model):
        task, rows = load(work)
        yield Contestant(
            label, OURS, partial(task.outputs, task.learner.init(jax.random.key(0)), rows), len(rows)
        )


def _ranking(defense: str, work: Workload) -> Iterator[Contestant]:
    """The ranking alone: the models that it trains are stored by the first call."""
    rows = work.data.train[:RANKED_ROWS]
    evidence = Evidence(work.task, rows, RECIPE, failures=work.data.validation[:20])
    yield Contestant(
        f"rows ranked by {defense}", OURS, lambda: DEFENSES[defense](replace(evidence)), len(rows)
    )


def _scaling(work: Workload) -> Iterator[Contestant]:
    examples = work.draw(BATCH + 8 * ROWS)
    yield _meta_gradients(f"{ROWS} rows", work.task, examples)
    for name, size in ("rows", 8 * ROWS), ("members", 4), ("batches", 4):
        yield _meta_gradients(f"{size} {name}", work.task, examples, **{name: size})
    for length in 16, 64:
        even = [Example({"text": [*e.sequences["text"]] * length}, e.label) for e in examples]
        even = [Example({"text": e.sequences["text"][:length]}, e.label) for e in even]
        yield _meta_gradients(f"{length} tokens", work.task, even)


def _precision(work: Workload) -> Iterator[Contestant]:
    """Whether coarser products, which only an accelerator has, change the candidates that a search picks."""
    search, scores = SearchRace(work, POISON_ROWS), {}
    for name, algorithm in PRODUCTS.items():
        run = jax.default_matmul_precision(algorithm)(partial(search.our_scores, POISON_ROWS))
        timed = Contestant(f"candidates, {name}", OURS, run, len(search.candidates))
        scores[name] = timed.warm_up().reshape(POISON_ROWS, -1)
        ranks = [spearmanr(*row)[0] for row in zip(scores[name], scores["float32"], strict=True)]
        same = (scores[name].argmax(1) == scores["float32"].argmax(1)).sum()
        print(
            f"{name}: float32's pick in {same} of {POISON_ROWS} rows; least rank correlation {min(ranks):.4f}"
        )
        yield timed


FURTHER: dict[str, Callable[[Workload], Any]] = {
    "lm": partial(_model, "distilgpt2", _language_model),
    "translation": partial(_model, "small translation model", _translation_model),
    "generation": _generation,
    "scan": partial(_ranking, "scan"),
    "trace": partial(_ranking, "influence"),
    "scaling": _scaling,
    "precision": _precision,
}
