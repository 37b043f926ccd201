"""Says what was taken from a file, so that a wrong column or a lost row is seen at once."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from poison_jax.data.rows import Label, Table

log = logging.getLogger(__name__)

MOST_LISTED = 12


def _listed(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def left_out(table: Table) -> str:
    return ", ".join(f"{count:,} {cause}" for cause, count in table.left_out.items())


def log_taken(table: Table, roles: Mapping[str, int], labels: Sequence[Label] = ()) -> Table:
    """`roles` gives the column that was taken for each field. The table comes back knowing the others."""
    names = [repr(name) if table.header else name for name in table.columns]
    taken = ", ".join(f"{role} from column {names[column]}" for role, column in roles.items())
    said = [f"{table.source}: {len(table.records):,} rows"]
    if table.header or len(names) > 1:
        said[0] += f"{'' if table.header else ' and no header'}; {taken}"
    if labels:
        called: dict[Label, str] = {label: f"{label} = {name}" for name, label in table.label_names.items()}
        counts = Counter(labels).most_common()
        listed = _listed([f"{called.get(label, label)} ({count:,})" for label, count in counts])
        said.append(f"{len(counts):,} {'class' if len(counts) == 1 else 'classes'}: {listed}")
    if unused := [name for column, name in enumerate(names) if column not in roles.values()]:
        said.append(f"Columns not used: {_listed(unused)}")
    if table.left_out:
        said.append(f"Rows left out: {left_out(table)}")
    log.info(". ".join(said) + ".")
    others = {c: name if table.header else f"column {name}" for c, name in enumerate(table.columns)}
    return replace(table, other_columns={c: name for c, name in others.items() if c not in roles.values()})
