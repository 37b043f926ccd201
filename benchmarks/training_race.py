"""Training steps with dropout, clipping and AdamW, on the same uniformly random batches."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import torch

from benchmarks.race import Contestant, require, tolerance
from benchmarks.search_race import OURS
from benchmarks.torch_reference import padded
from benchmarks.torch_tuning import has_onednn, with_onednn
from benchmarks.workload import Workload
from poison_jax import Recipe
from poison_jax.data.packing import Layout
from poison_jax.tasks.batches import Example, collate, one_batch
from poison_jax.tasks.task import Task
from poison_jax.training.loop import first_state, train_step

RECIPE, TRANSFORMERS = Recipe(), "transformers"
type Batches = Sequence[Sequence[Example]]


def our_training(
    task: Task, batches: Batches, steps: int, recipe: Recipe = RECIPE, layouts: Sequence[Layout] = ()
) -> Callable[[], Any]:
    """The first `steps` batches, by default in the layouts that a run over all of them would use."""
    layouts = layouts or task.learner.layouts(batches)
    key = jax.random.key(0)
    trained, frozen = task.learner.init(key)
    state = first_state(recipe, trained)

    def run() -> Any:
        nonlocal state
        for number, (batch, layout) in enumerate(zip(batches[:steps], layouts, strict=False)):
            state, _ = train_step(
                task.learner, recipe, state, frozen, collate(batch, layout), key, number, 10_000
            )
        return state

    return run


def _their_training(model: Any, batches: Batches) -> Callable[[], None]:
    optimizer = torch.optim.AdamW(model.train().parameters(), RECIPE.learning_rate, fused=True)

    def run() -> None:
        for batch in batches:
            model(**padded(model, batch)).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), RECIPE.clip, foreach=True)
            optimizer.step()
            optimizer.zero_grad()

    return run


def contestants(work: Workload, steps: int) -> list[Contestant]:
    batches = [work.draw(RECIPE.batch_size) for _ in range(10 * steps)]
    size = steps * RECIPE.batch_size, 3 * sum(map(work.forward_operations, batches[:steps]))
    made = [Contestant("training rows", OURS, our_training(work.task, batches, steps), *size)]
    ours = float(jax.jit(work.task.learner.losses)(work.weights, one_batch(batches[0])).mean())
    peers = {TRANSFORMERS: work.peer("sdpa")}
    if has_onednn(work.device):
        peers[f"{TRANSFORMERS}, oneDNN"] = with_onednn(work.peer("sdpa"))
    for name, model in peers.items():
        theirs = model(**padded(model, batches[0])).loss.item()
        require(
            abs(theirs - ours) < tolerance() / 10, f"{name}: first loss {theirs:.5f} against our {ours:.5f}"
        )
        made.append(Contestant("training rows", name, _their_training(model, batches[:steps]), *size))
    return made
