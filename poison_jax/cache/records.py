"""Results kept as JSON."""

from collections.abc import Callable

from pydantic import BaseModel

from poison_jax.cache.entry import Entry
from poison_jax.cache.stamp import stamped


def remembered[T: BaseModel](name: str, kind: type[T], make: Callable[[], T]) -> T:
    """The record of this name, SUBFOLDER/HASH, made with these libraries on this kind of device.
    If the cache holds none, one process makes it."""
    return Entry(name.partition("/")[0], stamped(name), ".json").get_or_make(
        load=lambda path: kind.model_validate_json(path.read_bytes()),
        # Through JSON, so that the first run sees just what later ones will.
        make=lambda: kind.model_validate_json(make().model_dump_json()),
        save=lambda path, record: path.write_bytes(record.model_dump_json().encode()),
    )
