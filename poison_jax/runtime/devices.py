"""Spreads work over devices. Outside these functions every array is whole, and on one device."""

import math
import threading
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import batched
from multiprocessing.pool import ThreadPool
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from poison_jax.runtime.errors import PoisonJaxError
from poison_jax.runtime.hosts import from_host
from poison_jax.runtime.progress import Progress, silent

QUEUED = 32
"""Batches that an accelerator is given before any result is waited for."""

_chosen: ContextVar[Sequence[Any]] = ContextVar("devices", default=())


def in_use() -> Sequence[Any]:
    """This host's devices, unless `using` has chosen others."""
    return _chosen.get() or jax.local_devices()


@contextmanager
def using(devices: Sequence[Any]) -> Iterator[None]:
    token = _chosen.set(devices)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def all_hosts() -> Iterator[None]:
    """For work that every host does in step. A job of `share_out` keeps to its own device."""
    with using(_chosen.get() or jax.devices()):
        yield


def own() -> list[Any]:
    return [device for device in in_use() if device.process_index == jax.process_index()]


def _hosts() -> list[int]:
    return sorted({device.process_index for device in in_use()})


def on_each_host[T](value: T) -> list[T]:
    """Every host's `value`. Hosts stay in step only if all take a decision from the same list."""
    return [from_host(host, value) for host in _hosts()] if len(_hosts()) > 1 else [value]


def agreed[T](value: T) -> T:
    """The first host's `value`, for a result that two hosts may round differently."""
    with all_hosts():
        return from_host(0, value) if len(_hosts()) > 1 else value


def mesh_for(**sizes: int) -> Mesh:
    """Gives each axis in turn the most devices that divide its size. Any left over repeat the work."""
    shape, left = [], len(in_use())
    for size in sizes.values():
        shape.append(math.gcd(size, left))
        left //= shape[-1]
    return Mesh(np.reshape(in_use(), (*shape, left)), (*sizes, "spare"))


def sharded[T](tree: T, mesh: Mesh, *axes: str) -> T:
    """Arrays that every host holds whole, with their leading axes split over these axes of the mesh."""
    sharding = NamedSharding(mesh, PartitionSpec(*axes))
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(np.shape(x), sharding, jnp.asarray(x).__getitem__), tree
    )


def whole[T](tree: T) -> T:
    """This host's copy of arrays that are the same on every device."""
    return jax.tree.map(lambda x: x.addressable_data(0), tree)


@partial(jax.jit, static_argnums=(0, 1, 2))
def _a_batch_each(function: Callable[..., Any], static: Any, mesh: Mesh, shared: Any, batches: Any) -> Any:
    def on_device(shared: Any, batches: Any) -> Any:
        result = function(static, *shared, jax.tree.map(lambda x: x[0], batches))
        return jax.lax.all_gather(result, "batches")

    specs = PartitionSpec(), PartitionSpec("batches")
    return jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(), check_vma=False)(
        shared, batches
    )


def _on_one_device(function: Callable[[Any], jax.Array], batches: Iterable[Any]) -> Iterator[np.ndarray]:
    if jax.default_backend() != "cpu" or jax.device_count() > 1:
        for some in batched(batches, QUEUED, strict=False):
            yield from jax.device_get([function(batch) for batch in some])
        return
    # A program leaves cores idle between its products, and a second program fills those gaps.
    with ThreadPool(2) as threads:
        yield from threads.imap(lambda batch: np.asarray(function(batch)), batches)


def map_batches(
    function: Callable[..., jax.Array], static: Any, shared: Sequence[Any], batches: Iterable[Any]
) -> Iterable[np.ndarray]:
    """`function(static, *shared, batch)` for each batch, as many at a time as there are devices."""
    count = len(in_use())
    if count == 1:
        return _on_one_device(partial(function, static, *shared), batches)
    mesh, by_shape = mesh_for(batches=count), defaultdict(list)
    for number, batch in enumerate(batches):
        by_shape[tuple(map(np.shape, jax.tree.leaves(batch)))].append((number, batch))
    shared, pending = sharded(shared, mesh), []
    for alike in by_shape.values():
        for start in range(0, len(alike), count):
            numbers, group = zip(*(alike + alike[-1:] * count)[start : start + count], strict=True)
            stack = sharded(jax.tree.map(lambda *arrays: np.stack(arrays), *group), mesh, "batches")
            pending.append((numbers, whole(_a_batch_each(function, static, mesh, shared, stack))))
    results = {n: x for numbers, stack in pending for n, x in zip(numbers, np.asarray(stack), strict=True)}
    return [results[number] for number in sorted(results)]


def share_out[T](
    jobs: Sequence[Callable[[], T]], progress: Progress = silent, description: str = ""
) -> list[T]:
    """Runs each job whole on one device, and gives every host all the results.

    Trainings are spread so, and not stepped together, since a shared batch layout would change their dropout.
    """
    pool = in_use()
    if len(pool) == 1:
        return [job() for job in progress(jobs, description)]

    failed = threading.Event()

    def work(device: Any) -> dict[int, T]:
        numbers = range(list(pool).index(device), len(jobs), len(pool))
        with jax.default_device(device), using([device]):
            shown = progress(numbers, f"{description}, device {device.id}") if numbers else ()
            try:
                return {number: jax.device_get(jobs[number]()) for number in shown if not failed.is_set()}
            except Exception:
                failed.set()
                raise

    try:
        with ThreadPool(len(own())) as threads:
            done = ChainMap(*threads.map(work, own()))
    except Exception:
        on_each_host(True)
        raise
    if any(on_each_host(False)):
        raise PoisonJaxError("another host has failed; its output says why")
    if len(_hosts()) == 1:
        return [done[number] for number in range(len(jobs))]
    return [from_host(pool[n % len(pool)].process_index, done.get(n)) for n in range(len(jobs))]
