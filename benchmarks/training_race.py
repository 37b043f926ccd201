"""Training steps with dropout, clipping and AdamW, on the same rows.

Ours come in uniformly random batches. The peer's are sorted by length, which leaves it the least padding.
"""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import jax
import torch

from benchmarks.race import Contestant, require, tolerance
from benchmarks.search_race import OURS
from benchmarks.torch_reference import padded
from benchmarks.torch_tuning import can_compile, with_best_products, with_compiled_layers
from benchmarks.workload import Workload
from poison_jax import Recipe
from poison_jax.data.rows import Row
from poison_jax.tasks.batches import Example, one_batch
from poison_jax.tasks.task import Task
from poison_jax.training.loop import Run, shuffled_batches

RECIPE, TRANSFORMERS = Recipe(epochs=1), "transformers"


def our_training(task: Task, rows: Sequence[Row], steps: int, recipe: Recipe = RECIPE) -> Callable[[], Any]:
    """The first `steps` batches, in the layouts that a run over all of the rows uses."""
    run = Run(task, rows, recipe, seed=0)
    state = run.first_state()

    def train() -> Any:
        nonlocal state
        return (state := run.advance(state, range(steps)))

    return train


def first_batches(
    task: Task, rows: Sequence[Row], steps: int, recipe: Recipe = RECIPE
) -> list[Sequence[Example]]:
    """The rows of those batches, grouped by length."""
    chosen = [
        rows[index] for batch in shuffled_batches(len(rows), recipe, 0)[:steps] for index in batch.tolist()
    ]
    examples = sorted(task.codec.encode(chosen), key=lambda example: example.length)
    return list(batched(examples, recipe.batch_size, strict=True))


def their_training(model: Any, batches: Sequence[dict[str, Any]]) -> Callable[[], None]:
    trained = [weight for weight in model.train().parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, RECIPE.learning_rate, fused=True)

    def run() -> None:
        for batch in batches:
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(trained, RECIPE.clip, foreach=True)
            optimizer.step()
            optimizer.zero_grad()

    return run


def contestants(work: Workload, steps: int, compiling: bool) -> list[Contestant]:
    rows = work.data.train[: 20 * steps * RECIPE.batch_size]
    batches = first_batches(work.task, rows, steps)
    size = steps * RECIPE.batch_size, 3 * sum(map(work.forward_operations, batches))
    made = [Contestant("training rows", OURS, our_training(work.task, rows, steps), *size)]
    ours = float(jax.jit(work.task.learner.losses)(work.weights, one_batch(batches[0])).mean())
    for compiled in sorted({False, can_compile(compiling)}):
        model, name = with_best_products(work.peer("sdpa")), TRANSFORMERS + ", torch.compile" * compiled
        inputs = [padded(model, batch) for batch in batches]
        theirs = model(**inputs[0]).loss.item()
        require(
            abs(theirs - ours) < tolerance() / 10, f"{name}: first loss {theirs:.5f} against our {ours:.5f}"
        )
        run = their_training(with_compiled_layers(model) if compiled else model, inputs)
        made.append(Contestant("training rows", name, run, *size))
    return made
