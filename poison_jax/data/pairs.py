"""A translation model's rows: a table of pairs, or two files whose lines match."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from poison_jax.config.inputs import listed_files
from poison_jax.config.sections import TranslationSettings
from poison_jax.data import columns
from poison_jax.data.dataset import Dataset
from poison_jax.data.files import read_lines, read_table
from poison_jax.data.names import ANSWER_NAMES, LANGUAGES, TEXT_NAMES
from poison_jax.data.rows import Row, Table
from poison_jax.data.splits import held_out, read_splits
from poison_jax.data.summary import log_taken
from poison_jax.runtime.errors import InputError

SIDES = ("source", "target")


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
    for table, side in zip((sources, targets), SIDES, strict=True):
        log_taken(table, {side: 0})
    return paired(columns.texts(sources, 0), columns.texts(targets, 0))


def _read_table(
    path: Path, settings: TranslationSettings, encoding: str | None, *names: str, **how: Any
) -> Table:
    flags = settings.source_column, settings.target_column
    known = {*SIDES, *LANGUAGES, *names, *(name.casefold() for name in flags if name and not name.isdigit())}
    return read_table(path, known, encoding, flags=flags, **how)


def _table_rows(
    table: Table, source_name: str | None = None, target_name: str | None = None
) -> tuple[Table, list[Row]]:
    """The rows, and the table of just their records.

    Without names: the columns called `source` and `target`, or else the two that there are, in order.
    """
    known = [name.casefold() for name in table.columns]
    found = [
        columns.named(table, name or side) if name or (side in known and not table.sides) else None
        for name, side in zip((source_name, target_name), SIDES, strict=True)
    ]
    among = [columns.named(table, name) for name in table.sides] or range(len(known))
    others = [column for column in among if column not in found]
    if len(known) < 2 or (None in found and len(among) > 2):
        raise InputError(
            f"{table.source} has the columns {', '.join(table.columns)}; name two with --source-column and"
            " --target-column, or give a file of translations with --train-target"
        )
    source, target = (others.pop(0) if column is None else column for column in found)
    if source == target:
        raise InputError(f"{table.source}: one column cannot be both the source and the target")
    table = columns.without_empty(table, source, target) if table.sides else table
    rows = paired(columns.texts(table, source), columns.texts(table, target))
    return log_taken(table, {"source": source, "target": target}), rows


def read_examples(
    path: Path, settings: TranslationSettings, need_targets: bool, encoding: str | None = None
) -> list[Row]:
    """A small file of pairs or, unless targets are needed, of sources alone.

    The column flags describe the training file, so a name that this one lacks is passed over.
    """
    flags = settings.source_column, settings.target_column
    table = _read_table(path, settings, encoding, *TEXT_NAMES, or_lines=not need_targets)
    known = [name.casefold() for name in table.columns]
    source, target = (
        next((name for name in (side, flag, *others) if name and name.casefold() in known), None)
        for side, flag, others in zip(SIDES, flags, (TEXT_NAMES, ANSWER_NAMES), strict=True)
    )
    if need_targets or (len(known) > 1 and (target or table.sides or not (source and table.header))):
        return _table_rows(table, source, target)[1]
    column = columns.named(table, source) if source else 0
    sources = columns.texts(table, column)
    log_taken(table, {"source": column})
    return [{"source": text} for text in sources]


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
    settings: TranslationSettings,
    hold_out: bool = True,
    encoding: str | None = None,
) -> Dataset:
    """Held-out rows share neither their source nor their target with a training row."""
    names = settings.source_column, settings.target_column
    if settings.validation_target and not validation:
        raise InputError("--validation-target needs the sentences that it translates, as --validation")
    targets = {"train": settings.train_target, "validation": settings.validation_target}
    aligned = {split: read_lines(path, encoding) for split, path in targets.items() if path}

    def read(path: Path, split: str) -> Table:
        if split not in aligned:
            return _read_table(path, settings, encoding, split=split)
        if listed_files(path) != [path]:
            raise InputError(f"--{split}-target translates one file, line by line, and not a list of files")
        return read_lines(path, encoding)

    taken = {
        split: (table, _aligned_rows(table, aligned[split]))
        if split in aligned
        else _table_rows(table, *names)
        for split, table in read_splits(train, validation, read, hold_out).items()
    }
    table, rows = taken["train"]
    validation_rows = taken["validation"][1] if "validation" in taken else []
    data = Dataset(rows, validation_rows, False, (), table, aligned.get("train"))
    if data.validation or not hold_out:
        return data
    keyed = [{**row, "group": group} for row, group in zip(data.train, _groups(data.train), strict=True)]
    kept, held = (
        [{side: row[side] for side in SIDES} for row in part] for part in held_out(keyed, train, "group")
    )
    return replace(data, train=kept, validation=held, held_out=True)
