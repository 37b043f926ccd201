"""A labelled data set with its validation rows, and files of example sentences."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from poison_jax.data import columns
from poison_jax.data.files import table_reader
from poison_jax.data.labelled import text_columns, text_rows, with_labels
from poison_jax.data.limits import check_limit
from poison_jax.data.names import BOOKKEEPING_NAMES
from poison_jax.data.rows import Label, Row, Table
from poison_jax.data.splits import held_out, read_splits
from poison_jax.data.summary import left_out, log_taken
from poison_jax.data.text_pairs import own_pair
from poison_jax.runtime.errors import InputError

MOST_LISTED = 100


@dataclass(frozen=True)
class Dataset:
    train: Sequence[Row]
    validation: Sequence[Row]
    held_out: bool
    """Whether the validation rows were taken out of the training file."""
    labels: Sequence[Label]
    table: Table
    """The training file, with a record for each row that was taken from it."""
    aligned: Table | None = None
    """The file of its translations, if they are in one of their own."""

    def label(self, written: Label) -> Label | None:
        """The label that a user means, whatever its letter case or type."""
        known = {
            name.casefold(): label for name, label in self.table.label_names.items() if label in self.labels
        }
        short = {str(y).removeprefix("__label__").casefold(): y for y in self.labels}
        known_labels: dict[str, Label] = {**known, **short, **{str(y).casefold(): y for y in self.labels}}
        return known_labels.get(str(written).strip().casefold())

    def target(self, written: Label) -> Label:
        label = self.label(written)
        if label is None:
            listed = ", ".join(map(str, [*self.labels, *self.table.label_names][:MOST_LISTED]))
            raise InputError(f"{written!r} is not a label; the labels are {listed}")
        return label


def load_dataset(
    train: str,
    validation: Path | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    hold_out: bool = True,
    encoding: str | None = None,
    pair_column: str | None = None,
) -> Dataset:
    """Reads a file or `tfds:NAME`. Without validation rows of its own, some are held out if `hold_out`."""
    flags = text_column, label_column, pair_column
    tables = read_splits(train, validation, table_reader(flags, encoding), hold_out)
    table, rows = with_labels(tables["train"], *flags)
    dataset = Dataset(rows, [], False, _classes(table, rows), table)
    if not hold_out:
        return dataset
    if "validation" not in tables:
        return Dataset(*held_out(rows, table.source, "text"), True, dataset.labels, table)
    return replace(dataset, validation=_relabelled(*with_labels(tables["validation"], *flags), dataset))


def _classes(table: Table, rows: Sequence[Row]) -> list[Label]:
    labels = sorted({row["label"] for row in rows}, key=lambda y: (isinstance(y, str), y))
    if len(labels) < 2:
        cause = f" after leaving out {left_out(table)}" if table.left_out else ""
        cure = ", which --label-column answer would give" if '"reject"' in cause else ""
        raise InputError(
            f"{table.source} has one class only ({labels[0]!r}){cause}; a classifier needs two or more{cure}"
        )
    if 2 * len(labels) > len(rows):
        raise InputError(
            f"{table.source} has {len(labels)} labels in {len(rows)} rows: too few rows to learn from,"
            " or the wrong --label-column"
        )
    check_limit("classes", len(labels), table.source)
    return labels


def _relabelled(table: Table, rows: Sequence[Row], data: Dataset) -> list[Row]:
    """With the training file's labels. Where a file names its classes, the names say which is which."""
    if rows[0].keys() != data.train[0].keys():
        pairs, single = (table, data.table) if "text_pair" in rows[0] else (data.table, table)
        raise InputError(f"{pairs.source} has sentence pairs, and {single.source} has single texts")
    names = {number: name for name, number in table.label_names.items() if data.label(name) is not None}
    meant = {y: data.label(names.get(y, y)) for y in {row["label"] for row in rows}}
    if unknown := [written for written, label in meant.items() if label is None]:
        raise InputError(
            f"{table.source} has the label {min(unknown, key=str)!r}, which {data.table.source} does not"
        )
    return [{**row, "label": meant[row["label"]]} for row in rows]


def unlabelled(
    tables: Mapping[str, Table], read: Callable[[Table], tuple[Table, list[Row]]], hold_out: bool, field: str
) -> Dataset:
    """`read` gives a table's rows, and the table of just their records. Rows are held out by `field`."""
    table, rows = read(tables["train"])
    if "validation" in tables:
        return Dataset(rows, read(tables["validation"])[1], False, (), table)
    if hold_out:
        return Dataset(*held_out(rows, table.source, field), True, (), table)
    return Dataset(rows, [], False, (), table)


def read_sentences(
    path: Path,
    text_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = False,
    encoding: str | None = None,
    pair_column: str | None = None,
) -> list[Row]:
    """One sentence a line, or a table's texts. If `labelled`, a table's other column is the label.

    With `pair_column` the file must hold pairs, under that name or a usual one, and without it may not.
    """
    flags = text_column, label_column, pair_column
    table = table_reader(flags, encoding)(path, or_lines=True)
    text_name, label_name = columns.flags_that_apply(table, text_column, label_column)
    text_name, pair_name = own_pair(table, text_column, pair_column) if pair_column else (text_name, None)
    if len(table.columns) == 1:
        fields = {"text": columns.only_column(table)}
    else:
        fields = text_columns(table, text_name, label_name, pair_name)
        if "text_pair" in fields and not pair_column:
            raise InputError(
                f"{table.source} holds sentence pairs, and the training rows are single texts;"
                " to read one column alone, name it with --text-column"
            )
        others = {name.casefold() for c, name in enumerate(table.columns) if c not in fields.values()}
        if labelled and others and (label_name or not others <= {"", *BOOKKEEPING_NAMES}):
            return with_labels(table, text_name, label_name, pair_name)[1]
    rows = text_rows(table, fields)
    log_taken(table, fields)
    return rows
