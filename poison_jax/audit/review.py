"""ranking.csv as a reviewer gets it, and the rows that they marked in it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.stats import fisher_exact

from poison_jax.audit.results import SharedValue
from poison_jax.audit.run_folder import cell, field_names
from poison_jax.data.dataset import Dataset
from poison_jax.data.files import read_table
from poison_jax.data.spreadsheets import legible, spreadsheet
from poison_jax.data.words import words
from poison_jax.defenses.evidence import Scores
from poison_jax.runtime.errors import InputError

CONFIRMED = "confirmed"
YES, NO = {"x", "y", "yes", "true", "1", "1.0", "✓", "✔"}, {"", "n", "no", "false", "0", "0.0", "none"}
MOST_SHARE, CHANCE = 0.8, 1e-3
"""A value is shared if this many of a group's rows have it, and other rows with their label seldom do."""


def ranking_csv(
    data: Dataset, order: Sequence[int], scores: Scores, notes: Mapping[str, Mapping[int, object]]
) -> bytes:
    """`notes` are further columns, which only some rows fill. The user's own come after ours."""
    table, fields = data.table, field_names(data.train)
    ours = ["row", "score", *fields, *notes, CONFIRMED]
    theirs = [f"{name} (yours)" if name.casefold() in ours else name for name in table.other_columns.values()]

    def lines() -> Iterator[Sequence[object]]:
        yield [*ours, *theirs]
        for index in order:
            own = [cell(data.train[index].get(field, "")) for field in fields]
            own += [*(column.get(index, "") for column in notes.values()), ""]
            others = [table.records[index][column] for column in table.other_columns]
            yield [table.position(index) + 1, round(float(scores[index]), 6), *own, *others]

    return spreadsheet(lines())


def _read(text: object) -> list[str]:
    """What stays the same when a spreadsheet saves a text."""
    return words(str(text)) or str(text).lstrip("' ").split()


def confirmed_rows(path: Path, data: Dataset, fields: Sequence[str]) -> list[int]:
    """The indices of the rows that are marked. Each must still have the `fields` that the reviewer saw."""
    table = read_table(path, {"row", "score", *fields, CONFIRMED})
    known = [name.strip().casefold() for name in table.columns]
    if missing := [name for name in ("row", *fields, CONFIRMED) if name not in known]:
        raise InputError(f"{path} has no column {missing[0]!r}; --remove takes a marked copy of ranking.csv")
    indices = {str(data.table.position(index) + 1): index for index in range(len(data.train))}
    columns = (table.cells(known.index(name)) for name in ("row", CONFIRMED, *fields))
    confirmed = []
    for line, (number, written, *texts) in enumerate(zip(*columns, strict=True)):
        if (mark := str(written).strip().casefold()) in NO:
            continue
        if mark not in YES:
            raise InputError(f"{table.where(line)}: {CONFIRMED} is {written!r}; write x, or leave it empty")
        index = indices.get(str(number).strip().removesuffix(".0"))
        if index is None or [*map(_read, texts)] != [_read(data.train[index][field]) for field in fields]:
            raise InputError(
                f"{table.where(line)}: row {number} of {data.table.source} is not this text, so nothing was"
                " removed; rank the file again if it has changed"
            )
        confirmed.append(index)
    if not confirmed:
        raise InputError(f"{path} has no row marked; write x under {CONFIRMED} in each row to remove")
    return sorted(set(confirmed))


def shared_values(data: Dataset, group: np.ndarray) -> list[SharedValue]:
    """Such as the one vendor that a group's rows came from."""
    own, label = set(group.tolist()), data.train[group[0]].get("label")
    others = [i for i, row in enumerate(data.train) if i not in own and row.get("label") == label]
    found = []
    for column, name in data.table.other_columns.items():
        cells = ["" if each is None else legible(str(each).strip()) for each in data.table.cells(column)]
        ((value, rows),) = Counter(cells[index] for index in sorted(own)).most_common(1)
        elsewhere = sum(cells[index] == value for index in others)
        counts = [[rows, len(own) - rows], [elsewhere, len(others) - elsewhere]]
        if rows >= MOST_SHARE * len(own) and fisher_exact(counts, "greater").pvalue < CHANCE:
            found.append(
                SharedValue(column=legible(name), value=value, rows=rows, elsewhere=elsewhere / len(others))
            )
    return found
