"""A translation model's rows: a table of pairs, or two files whose lines match."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from poison_jax.config import Translating
from poison_jax.data import columns
from poison_jax.data.dataset import Dataset, held_out, training_tables
from poison_jax.data.files import TABLE_SUFFIXES, read_lines, read_table, suffix
from poison_jax.data.rows import Row, Table
from poison_jax.errors import InputError

SIDES = ("source", "target")
_LANGUAGE = re.compile("[a-z]{2,3}([-_][a-zA-Z]{2,4})?|[A-Z]{2,3}")


def paired(sources: Sequence[str], targets: Sequence[str]) -> list[Row]:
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
    return paired(columns.texts(sources, 0), columns.texts(targets, 0))


def _read_table(path: Path, encoding: str | None, *names: str | None) -> Table:
    """A first row of two language codes, such as "de,en", is a header."""
    table = read_table(
        path, {*SIDES, *(name.casefold() for name in names if name and not name.isdigit())}, encoding
    )
    first, *rest = table.records
    if table.header is None and rest and all(_LANGUAGE.fullmatch(str(cell).strip()) for cell in first):
        header = [cell.strip() for cell in first]
        return replace(table, header=header, records=rest, lines=table.lines and table.lines[1:])
    return table


def _table_rows(table: Table, source_name: str | None = None, target_name: str | None = None) -> list[Row]:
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
    return paired(columns.texts(table, source), columns.texts(table, target))


def read_examples(
    path: Path, settings: Translating, need_targets: bool, encoding: str | None = None
) -> list[Row]:
    """A small file of pairs or, unless targets are needed, of sources alone.

    The column flags describe the training file, so a name that this one lacks is passed over.
    """
    if suffix(path) not in TABLE_SUFFIXES and not need_targets:
        return [{"source": source} for source in columns.texts(read_lines(path, encoding), 0)]
    flags = settings.source_column, settings.target_column
    table = _read_table(path, encoding, *flags, *columns.TEXT_NAMES)
    known = [name.casefold() for name in table.columns]
    source, target = (
        next((name for name in (side, flag, *others) if name and name.casefold() in known), None)
        for side, flag, others in zip(SIDES, flags, (columns.TEXT_NAMES, ()), strict=True)
    )
    if need_targets or target or (len(known) > 1 and not (source and table.header)):
        return _table_rows(table, source, target)
    return [{"source": text} for text in columns.texts(table, columns.named(table, source) if source else 0)]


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


def load_pairs(
    train: str,
    validation: Path | None,
    settings: Translating,
    hold_out: bool = True,
    encoding: str | None = None,
) -> Dataset:
    """Held-out rows share neither their source nor their target with a training row."""
    names = settings.source_column, settings.target_column
    if settings.validation_target and not validation:
        raise InputError("--validation-target needs the sentences that it translates, as --validation")
    aligned = {
        split: read_lines(path, encoding)
        for split, path in (("train", settings.train_target), ("validation", settings.validation_target))
        if path
    }

    def read(split: str, path: Path) -> Table:
        return read_lines(path, encoding) if split in aligned else _read_table(path, encoding, *names)

    tables = training_tables(train, lambda path: read("train", path))
    tables |= {"validation": read("validation", validation)} if validation else {}
    rows = {
        split: _aligned_rows(table, aligned[split]) if split in aligned else _table_rows(table, *names)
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
