"""Results kept as JSON."""

from collections.abc import Callable

import jax
from pydantic import BaseModel

from poison_jax.cache.entry import Entry
from poison_jax.cache.stamp import stamped
from poison_jax.runtime import devices


def remembered[T: BaseModel](name: str, kind: type[T], make: Callable[[], T]) -> T:
    """The record of this name, SUBFOLDER/HASH, made with these libraries on this kind of device.
    If the cache holds none, one process makes it."""
    return Entry(name.partition("/")[0], stamped(name), ".json").get_or_make(
        load=lambda path: kind.model_validate_json(path.read_bytes()),
        # Through JSON, so that the first run sees just what later ones will.
        make=lambda: kind.model_validate_json(make().model_dump_json()),
        save=lambda path, record: path.write_bytes(record.model_dump_json().encode()),
    )


def remembered_together[T: BaseModel](name: str, kind: type[T], make: Callable[[], T]) -> T:
    """`remembered`, for work that hosts do together or not at all. Only the first holds a lock, so two runs
    cannot deadlock. It sends the others its record, and before that an empty message if they must help."""

    def with_the_others() -> T:
        devices.agreed("")
        return make()

    with devices.all_hosts():
        own = remembered(name, kind, with_the_others).model_dump_json() if jax.process_index() == 0 else ""
        while not (sent := devices.agreed(own)):
            make()
    return kind.model_validate_json(sent)
