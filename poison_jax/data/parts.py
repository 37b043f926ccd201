"""A table that lies in several files: a list of them, or a folder of Parquet shards."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from poison_jax.config.inputs import listed_files
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

_SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)


def parts(path: Path, split: str | None) -> list[tuple[Path, str]]:
    """The files that a path stands for, each with the name for its copy."""
    found = []
    for each in listed_files(path):
        folder = each.expanduser()
        if folder.is_dir():
            name = folder.resolve().name
            found += [(each / shard, f"{name}/{shard.as_posix()}") for shard in _shards(folder, split)]
        else:
            found.append((each, each.name))
    return found


def _split_of(shard: Path) -> str:
    words = re.findall("[a-z]+", str(shard).lower())
    return next((_SPLITS[word] for word in reversed(words) if word in _SPLITS), "unnamed")


def _shards(folder: Path, split: str | None) -> list[Path]:
    """A data set's folder holds its test rows too, which must not be trained on."""
    shards = [path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file()]
    shards = [shard for shard in shards if not any(part[0] in "._" for part in shard.parts)]
    if not shards:
        raise InputError(f"{folder} is a folder with no .parquet file; give a file")
    if len(splits := set(map(_split_of, shards))) > 1:
        if split not in splits:
            raise InputError(f"{folder} holds the splits {', '.join(sorted(splits))}; give the files of one")
        shards = [shard for shard in shards if _split_of(shard) == split]
    if len(folders := {str(shard.parent) for shard in shards}) > 1:
        raise InputError(f"{folder} has shards in {', '.join(sorted(folders))}; give one of these folders")
    return sorted(shards, key=lambda shard: re.sub(r"\d+", lambda n: n[0].zfill(20), shard.name))


def joined(tables: Sequence[Table]) -> Table:
    """The rows of them all. Their columns must be the same, in any order."""
    first = tables[0]
    if len(tables) == 1:
        return first
    names, records, positions, above = [name.casefold() for name in first.columns], [], [], 0
    for table in tables:
        own = [name.casefold() for name in table.columns]
        if sorted(own) != sorted(names):
            raise InputError(
                f"{table.source} has the columns {', '.join(table.columns)},"
                f" and {first.source} has {', '.join(first.columns)}; make them the same"
            )
        if table.class_names != first.class_names:
            raise InputError(f"{table.source} and {first.source} number their classes differently")
        order = range(len(own)) if own == names else [own.index(name) for name in names]
        records += [[record[column] for column in order] for record in table.records]
        positions += [above + table.position(index) for index in range(len(table.records))]
        above += sum(file.count for file in table.files)
    return Table(
        f"{first.source} and {len(tables) - 1} more",
        first.header,
        records,
        typed=all(table.typed for table in tables),
        class_names=first.class_names,
        sides=first.sides,
        files=[file for table in tables for file in table.files],
        positions=positions,
        left_out=sum((Counter(table.left_out) for table in tables), Counter()),
    )
