"""Rows as users see them, and tables as files hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

type Label = str | int
type Row = Mapping[str, Any]
"""A task's fields by name; for classification, `text` and `label`."""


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
    """Other names for integer labels, where the source has them."""

    @property
    def columns(self) -> list[str]:
        """The header, or "1", "2", ... without one."""
        return list(self.header or (str(n + 1) for n in range(len(self.records[0]))))

    def where(self, index: int) -> str:
        place = f"line {self.lines[index]}" if self.lines else f"row {index + 1}"
        return f"{self.source}, {place}"
