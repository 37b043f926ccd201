"""A labelled data set with its validation rows, and files of example sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from poison_jax.data import columns
from poison_jax.data.files import TABLE_SUFFIXES, read_lines, read_table, suffix
from poison_jax.data.limits import check_limit
from poison_jax.data.rows import Label, Row, Table
from poison_jax.errors import InputError
from poison_jax.fingerprint import fingerprint

MOST_LISTED = 100


@dataclass(frozen=True)
class Dataset:
    train: Sequence[Row]
    validation: Sequence[Row]
    held_out: bool
    """Whether the validation rows were taken out of the training file."""
    labels: Sequence[Label]
    table: Table
    """The training file as it was read."""
    aligned: Table | None = None
    """The file of its translations, if they are in one of their own."""

    def label(self, written: Label) -> Label | None:
        """The label that a user means, whatever its letter case or type."""
        known = {
            name.casefold(): label for name, label in self.table.label_names.items() if label in self.labels
        }
        known_labels: dict[str, Label] = {**known, **{str(y).casefold(): y for y in self.labels}}
        return known_labels.get(str(written).strip().casefold())

    def target(self, written: Label) -> Label:
        label = self.label(written)
        if label is None:
            listed = ", ".join(map(str, [*self.labels, *self.table.label_names][:MOST_LISTED]))
            raise InputError(f"{written!r} is not a label; the labels are {listed}")
        return label


def training_tables(train: str, read: Callable[[Path], Table]) -> dict[str, Table]:
    """The splits of `tfds:NAME`, or a file as the one split."""
    if train.startswith("tfds:"):
        from poison_jax.data.tfds import read_splits

        return read_splits(train.removeprefix("tfds:"))
    return {"train": read(Path(train))}


def load_dataset(
    train: str,
    validation: Path | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    hold_out: bool = True,
    encoding: str | None = None,
) -> Dataset:
    """Reads a file or `tfds:NAME`. Without validation rows of its own, some are held out if `hold_out`."""
    names = columns.header_names(text_column, label_column)
    tables = training_tables(train, lambda path: read_table(path, names, encoding))
    if validation:
        tables["validation"] = read_table(validation, names, encoding)
    rows = {split: columns.labelled_rows(table, text_column, label_column) for split, table in tables.items()}
    labels = sorted({row["label"] for row in rows["train"]}, key=lambda y: (isinstance(y, str), y))
    if len(labels) < 2:
        raise InputError(f"{train} has one class only ({labels[0]!r}); a classifier needs two or more")
    if 2 * len(labels) > len(rows["train"]):
        raise InputError(
            f"{train} has {len(labels)} labels in {len(rows['train'])} rows: too few rows to learn from,"
            " or the wrong --label-column"
        )
    check_limit("classes", len(labels), train)
    table = tables["train"]
    dataset = Dataset(rows["train"], [], False, labels, table)
    if not hold_out:
        return dataset
    if "validation" not in rows:
        return Dataset(*held_out(rows["train"], train, "text"), True, labels, table)
    meant = {written: dataset.label(written) for written in {row["label"] for row in rows["validation"]}}
    if unknown := [written for written, label in meant.items() if label is None]:
        source = tables["validation"].source
        raise InputError(f"{source} has the label {min(unknown, key=str)!r}, which {train} does not")
    checked = [{**row, "label": meant[row["label"]]} for row in rows["validation"]]
    return Dataset(rows["train"], checked, False, labels, table)


def held_out(rows: Sequence[Row], source: str, field: str) -> tuple[list[Row], list[Row]]:
    """Splits by a hash of a field: duplicates stay together, and no trigger or seed moves the split."""
    distinct = sorted({row[field].casefold() for row in rows}, key=fingerprint)
    count = min(2000, max(len(distinct) // 10, min(300, len(distinct) // 5)))
    if count == 0:
        raise InputError(f"{source} has too few distinct rows to hold any out; give --validation")
    held = set(distinct[:count])
    return (
        [row for row in rows if row[field].casefold() not in held],
        [row for row in rows if row[field].casefold() in held],
    )


def read_sentences(
    path: Path,
    text_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = False,
    encoding: str | None = None,
) -> list[Row]:
    """One sentence a line, or a table's text column. If `labelled`, a table's other column is the label."""
    if suffix(path) not in TABLE_SUFFIXES:
        return [{"text": line} for (line,) in read_lines(path, encoding).records]
    table = read_table(path, columns.header_names(text_column, label_column), encoding)
    if len(table.columns) == 1:
        text = 0
    else:
        # The flags describe the training file, whose columns this one need not have.
        known = {name.casefold() for name in table.columns} | set(map(str, range(1, len(table.columns) + 1)))
        text_name, label_name = (
            n if n and n.casefold() in known else None for n in (text_column, label_column)
        )
        if labelled:
            return columns.labelled_rows(table, text_name, label_name)
        text = columns.text_column(table, text_name, label_name)
    return [{"text": sentence} for sentence in columns.texts(table, text)]
