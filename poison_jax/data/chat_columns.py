"""Finds the conversation in each record. Records may differ in their names, as in files that were joined."""

from collections.abc import Collection, Sequence
from typing import Any

from poison_jax.data import columns, names
from poison_jax.data.messages import Message, NotText, holds_turns, message, text, turns
from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

_PARTS = {
    "messages": names.CONVERSATION_NAMES,
    "system": ("system", "system_prompt"),
    "history": ("history",),
    "prompt": [name for name in names.PROMPT_NAMES if not name.startswith("input")],
    "input": ("input", "inputs", "context"),
    "completion": names.ANSWER_NAMES,
}
_UNREAD = {"with tools": ("tools", "functions"), "with images or other media": ("image", "images")}
HEADER_NAMES = [name for known in _PARTS.values() for name in known]


def _filled(cell: Any) -> bool:
    return cell not in (None, []) and cell == cell and bool(str(cell).strip())


class ChatColumns:
    def __init__(self, table: Table, text_name: str | None, answer_name: str | None) -> None:
        self.table = table
        given = [columns.named(table, name) if name else None for name in (text_name, answer_name)]
        free = [column for column in range(len(table.columns)) if column not in given]
        self.parts = parts = {part: columns.called(table, free, known) for part, known in _PARTS.items()}
        self.unread = {cause: columns.called(table, free, known) for cause, known in _UNREAD.items()}
        self.used: set[int] = set()
        asked, answered = given
        if answered is not None:
            parts["completion"] = [answered]
        if asked is None and not (parts["messages"] or parts["prompt"] or parts["input"]):
            unnamed = len(table.columns) == 1 or (not table.header and len(table.columns) == 2)
            asked = free[0] if unnamed and free else columns.text_column(table, None, answer_name)
        if asked is not None:
            parts["messages"], parts["prompt"] = [], [asked]
            parts["completion"] = [column for column in parts["completion"] if column != asked]
            if not table.header and len(table.columns) == 2:
                parts["completion"] = [1 - asked]

    @property
    def roles(self) -> dict[str, int]:
        """The columns that `conversation` has read, by what they gave."""
        return {
            f"{part} {number}" if number > 1 else part: column
            for part, found in self.parts.items()
            for number, column in enumerate(sorted(self.used.intersection(found)), 1)
        }

    def _cells(self, record: Sequence[Any], among: Collection[int]) -> list[Any]:
        filled = [column for column in among if _filled(record[column])]
        self.used.update(filled)
        return [record[column] for column in filled]

    def _cell(self, record: Sequence[Any], part: str) -> Any:
        cells = self._cells(record, self.parts[part])
        if any(cell != cells[0] for cell in cells):
            listed = ", ".join(self.table.columns[c] for c in self.parts[part] if _filled(record[c]))
            flag = "--label-column" if part == "completion" else "--text-column"
            cure = "rename one" if part == "system" else f"name one with {flag}"
            raise InputError(f"{self.table.source}: columns {listed} could each be the {part}; {cure}")
        return cells[0] if cells else None

    def _said(self, role: str, cell: Any) -> list[Message]:
        """A text that only looks like messages is a text, where the format could have held a list."""
        is_list = isinstance(cell, list) or (not self.table.typed and holds_turns(cell))
        return turns(cell) if is_list else [] if cell is None else [message(role, cell)]

    def conversation(self, record: Sequence[Any]) -> list[Message]:
        """Raises NotText, or ValueError if the record is malformed."""
        for cause, found in self.unread.items():
            if any(_filled(record[column]) and record[column] != "[]" for column in found):
                raise NotText(cause)
        if (written := self._cell(record, "messages")) is not None:
            said = turns(written)
        else:
            asked = self._said("user", self._cell(record, "prompt"))
            if given := list(map(text, self._cells(record, self.parts["input"]))):
                before = [asked.pop()["content"]] if asked and asked[-1]["role"] == "user" else []
                asked.append(message("user", "\n\n".join(before + given)))
            answer = self._said("assistant", self._cell(record, "completion"))
            # Preference data repeats the whole conversation in its answer.
            asked = [] if any(turn["role"] == "user" for turn in answer[:2]) else asked
            said = [*turns(self._cell(record, "history") or []), *asked, *answer]
        if said and said[0]["role"] != "system":
            return [*self._said("system", self._cell(record, "system")), *said]
        return said
