"""Rows as users see them, and tables as files hold them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from poison_jax.runtime.errors import InputError

type Label = str | int
type Row = Mapping[str, Any]
"""A task's fields by name; for classification, `text` and `label`."""


@dataclass(frozen=True)
class File:
    """One file as it was read. A pipe can be read once only, and a file may be edited during a run."""

    path: Path
    name: str
    """What to call a copy: the file's name, after its folder's if it is a shard."""
    data: bytes = field(repr=False)
    """Unpacked."""
    encoding: str | None
    """None for Parquet."""
    count: int
    """Of its data rows."""
    lines: Sequence[int] | None
    """Where each of them starts, unless it is Parquet or a JSON array."""


@dataclass(frozen=True)
class Table:
    source: str
    header: Sequence[str] | None
    records: Sequence[Sequence[Any]]
    lines: Sequence[int] | None = None
    """Where each record starts, if the source is a text file."""
    typed: bool = True
    """False if every cell is text because the format has no other type."""
    label_names: Mapping[str, int] = field(default_factory=dict)
    """Other names for integer labels: the `class_names` of the label column, once that is chosen."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column that the source declares to hold class numbers, the names of its classes."""
    sides: Sequence[str] = ()
    """The columns of a translation's source and target, where the source declares them."""
    files: Sequence[File] = ()
    positions: Sequence[int] | None = None
    """Each record's place among the source's data rows, from 0, once some are left out."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many data rows are not records, for each cause."""
    other_columns: Mapping[int, str] = field(default_factory=dict)
    """The names of the columns that no field was taken from, by their index."""

    @property
    def columns(self) -> list[str]:
        """The header, or "1", "2", ... without one."""
        return list(self.header or (str(n + 1) for n in range(len(self.records[0]))))

    def cells(self, column: int) -> list[Any]:
        return [record[column] for record in self.records]

    def position(self, index: int) -> int:
        return index if self.positions is None else self.positions[index]

    def place(self, index: int) -> tuple[int, int]:
        """Which of `files` holds a record, and as which of its data rows."""
        number, position = 0, self.position(index)
        while number < len(self.files) - 1 and position >= self.files[number].count:
            number, position = number + 1, position - self.files[number].count
        return number, position

    def where(self, index: int) -> str:
        number, position = self.place(index)
        if not self.files:
            source, line = self.source, self.lines and self.lines[index]
        else:
            file = self.files[number]
            source, line = str(file.path), file.lines and file.lines[position]
        return f"{source}, line {line}" if line else f"{source}, row {position + 1}"

    def without(self, indices: Collection[int], cause: str) -> Table:
        """Leaves records out and counts them. `cause` follows their number: "labelled -1"."""
        gone = set(indices)
        if not gone:
            return self
        kept = [index for index in range(len(self.records)) if index not in gone]
        if not kept:
            raise InputError(f"{self.source} has no rows but {len(gone):,} {cause}")
        return replace(
            self,
            records=[self.records[index] for index in kept],
            lines=self.lines and [self.lines[index] for index in kept],
            positions=[self.position(index) for index in kept],
            left_out={**self.left_out, cause: self.left_out.get(cause, 0) + len(gone)},
        )
