"""Runs a function of one model and one clean batch over an ensemble and its random batches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from poison_jax.data.packing import shared_layout
from poison_jax.gradients.meta_gradient import Objective
from poison_jax.runtime import devices
from poison_jax.runtime.hardware import free_memory, on_accelerator
from poison_jax.tasks.batches import Batch, Example, collate
from poison_jax.tasks.learner import Learner
from poison_jax.tasks.weights import Params, Weights

type PerStep[T] = Callable[[Learner, Weights, Batch, Objective], T]


class Chunk(NamedTuple):
    """How many members and batches run at once. It changes speed and memory, never the result."""

    members: int = 1
    batches: int = 1


def stack_batches(groups: Sequence[Sequence[Example]], members: int) -> Batch:
    """Packs groups of examples into one batch with leading axes (members, batches)."""
    layout = shared_layout([[example.length for example in group] for group in groups])
    return jax.tree.map(
        lambda *arrays: np.stack(arrays).reshape(members, -1, *arrays[0].shape),
        *(collate(group, layout) for group in groups),
    )


def _vmapped[T](function: Callable[..., T], *stacks: Any) -> T:
    """Over an axis of one, `vmap` would only add a dimension, for which XLA on CPU has slower code."""
    if len(jax.tree.leaves(stacks)[0]) > 1:
        return jax.vmap(function)(*stacks)
    return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], stacks)))


@partial(jax.jit, static_argnums=(0, 1, 2))
def batch_means[T](
    function: PerStep[T],
    learner: Learner,
    chunk: Chunk,
    members: Weights,
    clean: Batch,
    objective: Objective,
) -> T:
    """For each member, the mean of `function` over that member's clean batches."""
    count = clean.present.shape[1]

    def mean_over_batches(member: tuple[Params, Batch]) -> T:
        trained, batches = member

        def share(group: Batch) -> T:
            each = _vmapped(lambda batch: function(learner, members.having(trained), batch, objective), group)
            return jax.tree.map(lambda x: x.sum(0) / count, each)

        if chunk.batches == count:
            return share(batches)
        groups = jax.tree.map(lambda x: x.reshape(-1, chunk.batches, *x.shape[1:]), batches)
        shapes = jax.eval_shape(share, jax.tree.map(lambda x: x[0], groups))
        # A running sum holds one result at a time, and a result can be as large as the model.
        total: T = jax.lax.scan(
            lambda total, group: (jax.tree.map(jnp.add, total, share(group)), None),
            jax.tree.map(jnp.zeros_like, shapes),
            groups,
        )[0]
        return total

    means: T = jax.lax.map(
        mean_over_batches, (members.trained, clean), batch_size=chunk.members if chunk.members > 1 else None
    )
    return means


def largest_chunk(members: int, batches: int, room: int) -> Chunk:
    """The largest chunk of at most `room` steps that divides both counts evenly, or a single step."""
    fitting = [
        Chunk(m, b)
        for m in range(1, members + 1)
        for b in range(1, batches + 1)
        if members % m == 0 and batches % b == 0 and m * b <= room
    ]
    return max(fitting, key=lambda chunk: chunk.members * chunk.batches, default=Chunk())


@partial(jax.jit, static_argnums=(0, 1, 2, 3))
def _sharded_means[T](
    function: PerStep[T],
    learner: Learner,
    chunk: Chunk,
    mesh: Mesh,
    members: Weights,
    clean: Batch,
    objective: Objective,
) -> T:
    def on_device(members: Weights, clean: Batch, objective: Objective) -> T:
        means = jax.lax.pmean(batch_means(function, learner, chunk, members, clean, objective), "batches")
        return jax.lax.all_gather(means, "members", tiled=True)

    by_member = Weights(PartitionSpec("members"), PartitionSpec())
    specs = by_member, PartitionSpec("members", "batches"), PartitionSpec()
    # With the check on, JAX would sum the inner gradient over the devices that share a member.
    return jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(), check_vma=False)(
        members, clean, objective
    )


def over_ensemble[T](
    function: PerStep[T], learner: Learner, members: Weights, clean: Batch, objective: Objective
) -> T:
    """`batch_means`, sharded over the devices in use, in the largest chunks that fit on each.
    A CPU is already full with one step at a time."""
    count, batches = clean.present.shape[:2]
    mesh, chunk = devices.mesh_for(members=count, batches=batches), Chunk()
    if on_accelerator():
        single = batch_means.lower(function, learner, chunk, members, clean, objective).compile()
        step_bytes = single.memory_analysis().temp_size_in_bytes  # type: ignore[union-attr]
        room = min(devices.on_each_host(free_memory() // (2 * step_bytes + 1)))
        chunk = largest_chunk(count // mesh.shape["members"], batches // mesh.shape["batches"], room)
    if mesh.size == 1:
        return batch_means(function, learner, chunk, members, clean, objective)
    inputs = (
        Weights(devices.sharded(members.trained, mesh, "members"), devices.sharded(members.frozen, mesh)),
        devices.sharded(clean, mesh, "members", "batches"),
        devices.sharded(objective, mesh),
    )
    return devices.whole(_sharded_means(function, learner, chunk, mesh, *inputs))
