"""What labelling tools export: Label Studio, Prodigy and fastText."""

import re
from collections.abc import Mapping
from typing import Any

from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__[^\s,;|]+(?!\S)")


def is_fasttext(first_line: str) -> bool:
    return "\t" not in first_line and bool(_FASTTEXT_LABEL.search(first_line))


def fasttext(text: str, source: str) -> Table:
    """A label is any word that starts with `__label__`, wherever in the line it stands."""
    lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    records = [
        [_FASTTEXT_LABEL.sub("", line), _FASTTEXT_LABEL.findall(line) or ""] for line in lines.values()
    ]
    return Table(source, ["text", "label"], records, list(lines))


def is_label_studio(row: Mapping[str, Any]) -> bool:
    return isinstance(row.get("data"), dict) and isinstance(row.get("annotations"), list)


def _choices(task: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The choices made for each of a task's questions. A model's predictions are no labels."""
    try:
        done = [each for each in task["annotations"] if not each.get("was_cancelled")]
        chosen: dict[str, list[str]] = {}
        for annotation in [each for each in done if each.get("ground_truth")] or done:
            for result in annotation["result"]:
                if (choices := result["value"].get("choices")) is not None:
                    first = chosen.setdefault(result.get("from_name", "label"), sorted(choices))
                    if first != sorted(choices):
                        raise InputError(
                            f"{where}: its annotations disagree, {first} and {choices};"
                            " mark one as the ground truth in Label Studio"
                        )
    except AttributeError, KeyError, TypeError:
        raise InputError(f"{where}: the annotations are not as Label Studio exports them") from None
    return chosen


def label_studio_rows(tasks: list[Any], table: Table) -> list[dict[str, Any]]:
    """`table` names the places of `tasks`. A label that was imported does not pass for the annotators'."""
    chosen = [_choices(task, table.where(index)) for index, task in enumerate(tasks)]
    unanswered: dict[str, Any] = {question: [] for choices in chosen for question in choices}
    taken = {"label", *unanswered}
    return [
        {f"data.{key}" if key in taken else key: cell for key, cell in task["data"].items()}
        | unanswered
        | choices
        for task, choices in zip(tasks, chosen, strict=True)
    ]


def accepted(table: Table, label_name: str | None = None) -> Table:
    """Leaves out the rows that a Prodigy annotator ignored and, unless the answer is the label, rejected."""
    if "answer" not in table.columns:
        return table
    column = table.columns.index("answer")
    if not set(map(str, table.cells(column))) <= {"accept", "reject", "ignore"}:
        return table
    is_label = (label_name or "").casefold() in ("answer", str(column + 1))
    for answer in ["ignore"] if is_label else ["reject", "ignore"]:
        rows = [index for index, cell in enumerate(table.cells(column)) if cell == answer]
        table = table.without(rows, f'with "answer": "{answer}"')
    return table
