"""Where validation rows come from: a file or a split of their own, or the training rows."""

from collections.abc import Callable, Sequence
from pathlib import Path

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.rows import Row, Table
from poison_jax.runtime.errors import InputError


def read_splits(
    train: str, validation: Path | None, read: Callable[..., Table], hold_out: bool
) -> dict[str, Table]:
    """The splits of `tfds:NAME`, or files, which `read` is given with their `split`."""
    if train.startswith("tfds:"):
        from poison_jax.data.tfds import read_prepared

        wanted = ["train", "validation"] if hold_out and not validation else ["train"]
        tables = read_prepared(train.removeprefix("tfds:"), wanted)
    else:
        tables = {"train": read(Path(train), split="train")}
    return tables | ({"validation": read(validation, split="validation")} if validation else {})


def held_out(rows: Sequence[Row], source: str, field: str) -> tuple[list[Row], list[Row]]:
    """Splits by a hash of a field: duplicates stay together, and no trigger or seed moves the split."""
    distinct = sorted({row[field].casefold() for row in rows}, key=fingerprint)
    count = min(2000, max(len(distinct) // 10, min(300, len(distinct) // 5)))
    if count == 0:
        raise InputError(f"{source} has too few distinct rows to hold any out; give --validation")
    held = set(distinct[:count])
    return (
        [row for row in rows if row[field].casefold() not in held],
        [row for row in rows if row[field].casefold() in held],
    )
