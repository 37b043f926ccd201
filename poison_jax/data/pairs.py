"""A translation model's rows: a table of pairs, or two files whose lines match."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from poison_jax.config import Translating
from poison_jax.data import columns
from poison_jax.data.dataset import Dataset, held_out, training_tables
from poison_jax.data.files import read_lines, read_table
from poison_jax.data.rows import Row, Table
from poison_jax.errors import InputError

SIDES = ("source", "target")


def _paired(sources: Sequence[str], targets: Sequence[str]) -> list[Row]:
    return [{"source": source, "target": target} for source, target in zip(sources, targets, strict=True)]


def _aligned_rows(sources: Table, targets: Table) -> list[Row]:
    ours, theirs = list(sources.lines or ()), list(targets.lines or ())
    if ours[-1] != theirs[-1]:
        raise InputError(
            f"the files are of unequal length: {sources.source} has {ours[-1]:,} lines"
            f" and {targets.source} has {theirs[-1]:,}"
        )
    if lone := set(ours) ^ set(theirs):
        empty = targets if min(lone) in ours else sources
        raise InputError(f"{empty.source}, line {min(lone)}: empty, while its translation is not")
    return _paired(columns.texts(sources, 0), columns.texts(targets, 0))


def read_pair_table(path: Path, *names: str | None) -> Table:
    return read_table(path, {*SIDES, *(name.casefold() for name in names if name and not name.isdigit())})


def table_rows(table: Table, source_name: str | None = None, target_name: str | None = None) -> list[Row]:
    """Without names, the columns called `source` and `target`, or else the first and second of two."""
    known = [name.casefold() for name in table.columns]
    found = [
        columns.named(table, name or side) if name or side in known else None
        for name, side in zip((source_name, target_name), SIDES, strict=True)
    ]
    others = [column for column in range(len(known)) if column not in found]
    if len(known) < 2 or (None in found and len(known) > 2):
        raise InputError(
            f"{table.source} has the columns {', '.join(table.columns)}; name two with --source-column and"
            " --target-column, or give a file of translations with --train-target"
        )
    source, target = (others.pop(0) if column is None else column for column in found)
    if source == target:
        raise InputError(f"{table.source}: one column cannot be both the source and the target")
    return _paired(columns.texts(table, source), columns.texts(table, target))


def _groups(rows: Sequence[Row]) -> list[str]:
    """For each row, the first source among all rows that it is linked to by a shared sentence."""
    linked = DisjointSet()
    for row in rows:
        source, target = ((side, row[side].casefold()) for side in SIDES)
        linked.add(source)
        linked.add(target)
        linked.merge(source, target)
    firsts = {linked[first]: first[1] for first in map(min, linked.subsets())}
    return [firsts[linked["source", row["source"].casefold()]] for row in rows]


def load_pairs(train: str, validation: Path | None, settings: Translating, hold_out: bool = True) -> Dataset:
    """Held-out rows share neither their source nor their target with a training row."""
    names = settings.source_column, settings.target_column
    if settings.validation_target and not validation:
        raise InputError("--validation-target needs the sentences that it translates, as --validation")
    aligned = {
        split: read_lines(path)
        for split, path in (("train", settings.train_target), ("validation", settings.validation_target))
        if path
    }

    def read(split: str, path: Path) -> Table:
        return read_lines(path) if split in aligned else read_pair_table(path, *names)

    tables = training_tables(train, lambda path: read("train", path))
    tables |= {"validation": read("validation", validation)} if validation else {}
    rows = {
        split: _aligned_rows(table, aligned[split]) if split in aligned else table_rows(table, *names)
        for split, table in tables.items()
    }
    data = Dataset(
        rows["train"], rows.get("validation", []), False, (), tables["train"], aligned.get("train")
    )
    if data.validation or not hold_out:
        return data
    keyed = [{**row, "group": group} for row, group in zip(data.train, _groups(data.train), strict=True)]
    kept, held = (
        [{side: row[side] for side in SIDES} for row in part] for part in held_out(keyed, train, "group")
    )
    return replace(data, train=kept, validation=held, held_out=True)
