"""The meta-gradient through a run of AdamW steps: ours, and the same way back in PyTorch. No dropout."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.race import Contestant, require
from benchmarks.search_race import OURS
from benchmarks.torch_packed import Packed, PackedClassifier, Weights, packed, weights_of
from benchmarks.torch_programs import tunings
from benchmarks.torch_tuning import Function
from benchmarks.workload import Workload
from poison_jax import Recipe
from poison_jax.gradients.adjoint import SMALLEST_EPSILON, checkpoints
from poison_jax.gradients.margins import margin_gradient
from poison_jax.tasks.classification import Classification
from poison_jax.training.loop import Run, copied
from poison_jax.training.optimizer import UNDER_THE_ROOT, learning_rate

WORK = "steps gone back through"
RECIPE, BETA1 = Recipe(epochs=1, epsilon=SMALLEST_EPSILON), 0.9
type State = tuple[Weights, Weights, Weights]
"""The weights, and Adam's two moments."""


def _updated(state: State, gradient: Weights, scalars: Any) -> State:
    (weights, first, second), (rate, first_share, second_share) = state, scalars
    square = sum(g.square().sum() for g in gradient.values())
    scale = RECIPE.clip * torch.rsqrt(torch.clamp(square, min=RECIPE.clip**2))
    new: State = {}, {}, {}
    for name, weight in weights.items():
        clipped = scale * gradient[name]
        new[1][name] = m = BETA1 * first[name] + (1 - BETA1) * clipped
        new[2][name] = v = RECIPE.beta2 * second[name] + (1 - RECIPE.beta2) * clipped.square()
        change = m / first_share / ((v / second_share + UNDER_THE_ROOT).sqrt() + RECIPE.epsilon)
        new[0][name] = weight - rate * (change + RECIPE.weight_decay * weight if weight.ndim > 1 else change)
    return new


def _forward(model: PackedClassifier, state: State, batch: Packed, scalars: Any) -> State:
    return _updated(state, torch.func.grad(model.mean)(state[0], batch), scalars)


def _back(
    model: PackedClassifier, adjoint: State, total: Weights, state: State, batch: Packed, scalars: Any
) -> tuple[State, Weights]:
    gradient, through_loss = torch.func.vjp(lambda w: torch.func.grad(model.mean)(w, batch), state[0])
    _, through_update = torch.func.vjp(partial(_updated, scalars=scalars), state, gradient)
    (weights, first, second), direction = through_update(adjoint)
    (curved,) = through_loss(direction)
    before = {name: weights[name] + curved[name] for name in weights}
    return (before, first, second), {name: total[name] + direction[name] for name in total}


def _theirs(
    run: Run, last: Any, device: torch.device, tune: Callable[[Function], Function]
) -> Callable[[], Any]:
    model = PackedClassifier(run.learner.spec, 0)
    forward, back = tune(partial(_forward, model)), tune(partial(_back, model))
    start, wanted = weights_of(run.first_state().weights.trained, device), weights_of(last, device)
    rates = [float(learning_rate(RECIPE, number, run.steps)) for number in range(run.steps)]

    def zeros() -> Weights:
        return {name: torch.zeros_like(weight) for name, weight in start.items()}

    def direction() -> Weights:
        states, inputs = [(start, zeros(), zeros())], []
        for count, rate in enumerate(rates, 1):
            scalars = torch.tensor([rate, 1 - BETA1**count, 1 - RECIPE.beta2**count], device=device)
            inputs.append((packed(run.batch(count - 1), device), scalars))
            states.append(forward(states[-1], *inputs[-1]))
        states.pop()
        adjoint, total = (wanted, zeros(), zeros()), zeros()
        while states:
            adjoint, total = back(adjoint, total, states.pop(), *inputs.pop())
        return total

    return direction


def contestants(work: Workload, steps: int, compiling: bool) -> list[Contestant]:
    task = Classification.load(str(work.folder), work.data.labels, dropout=0.0)
    rows = work.data.train[: steps * RECIPE.batch_size]
    run, examples = Run(task, rows, RECIPE, seed=0), task.codec.encode(rows)
    last = margin_gradient(task.learner, work.weights, examples[: RECIPE.batch_size])
    # Three forward passes for a step, three for its gradient again, and six for that gradient's derivative.
    size = steps, 12 * work.forward_operations(examples)

    def ours() -> Any:
        return checkpoints(run, lambda _: copied(last), kept=1)[0].direction

    def flat(direction: Any) -> np.ndarray:
        whole = np.concatenate(
            [np.ravel(direction[name].tolist()) for name in sorted(last) if "layers.0" in name]
        )
        return whole / np.linalg.norm(whole)

    made = [Contestant(WORK, OURS, ours, *size)]
    expected = flat(made[0].warm_up())
    for name, tune in tunings(task.learner.spec, work.device, compiling).items():
        made.append(Contestant(WORK, name, _theirs(run, last, work.device, tune), *size))
        cosine = flat(made[-1].warm_up()) @ expected
        require(cosine > 0.99, f"{name}: a cosine of {cosine:.4f} through {steps} steps")
    return made
