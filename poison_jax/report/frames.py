"""A result's rows as a data frame, for Python, for a notebook and for the report's table."""

import html
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import pandas as pd

from poison_jax.audit.results import (
    AuditResult,
    CheckpointResult,
    CraftResult,
    Result,
    ScanResult,
    TraceResult,
)
from poison_jax.audit.review import CONFIRMED
from poison_jax.audit.run_folder import RANKING, cell, field_names
from poison_jax.data.spreadsheets import FORMULA
from poison_jax.report.verdict import sentences
from poison_jax.runtime.errors import InputError

NOTEBOOK_ROWS = 10
PAGE_ROWS, PAGE_CHARACTERS = 200_000, 30_000_000
"""The most that a page holds, so that a phone can still open it."""
GROUP_COLUMNS = ("finding", "cause")
LONG_TEXT = 30


def _own_columns(rows: pd.DataFrame) -> list[str]:
    return list(takewhile(lambda name: name != CONFIRMED, rows.columns))


def _ranking(result: ScanResult | TraceResult, most: int | None = None) -> pd.DataFrame:
    """With the numbers that we wrote as numbers, and all else as the text that it was."""
    path = result.config.out / RANKING
    numbers = ["row", *(name for name, value in result.first[0].fields.items() if type(value) is int)]
    try:
        rows = pd.read_csv(path, dtype=str, na_filter=False, nrows=most)
        for name in rows.columns:
            rows[name] = rows[name].str.replace(f"^'(?={FORMULA.pattern})", "", regex=True)
        rows = rows.astype({"score": float})
        # A file's labels may be of both kinds.
        rows = rows.astype({name: int for name in numbers if rows[name].str.fullmatch(r"-?\d+").all()})
        ours = _own_columns(rows)
        return rows.assign(
            **{n: rows[n].replace("", None).astype("Int64") for n in GROUP_COLUMNS if n in ours}
        )
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is missing, or is no longer as the run wrote it: {error}") from error


def _stored_rows(result: Result) -> pd.DataFrame:
    """Those in results.json."""
    if isinstance(result, CraftResult):
        return pd.DataFrame(result.poison.rows)
    if isinstance(result, AuditResult):
        return pd.DataFrame(
            {"method": name, **row} for name, own in result.poison.items() for row in own.rows
        )
    if isinstance(result, CheckpointResult):
        return pd.DataFrame({**output, "success": success} for output, success in result.samples)
    fields = field_names([each.fields for each in result.first])
    return pd.DataFrame(
        {
            "row": each.row,
            "score": each.score,
            **{f: cell(each.fields.get(f, "")) for f in fields},
            "reason": each.reason,
        }
        for each in result.first
    )


def frame(result: Result) -> pd.DataFrame:
    return _ranking(result) if isinstance(result, ScanResult | TraceResult) else _stored_rows(result)


def notebook_view(result: Result) -> str:
    rows = _stored_rows(result)
    answer, *rest = [f"{len(rows)} poison rows."] if isinstance(result, CraftResult) else sentences(result)
    # Without these classes a notebook would typeset what stands between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{html.escape(answer)}</strong>'
        f" {html.escape(' '.join(rest))}</p>{rows.head(NOTEBOOK_ROWS).to_html(index=False)}</div>"
    )


class PageTable(NamedTuple):
    columns: Sequence[tuple[str, str]]
    """Each one's name, and its cells' class."""
    rows: Sequence[Sequence[Any]]


def page_table(result: ScanResult | TraceResult) -> PageTable:
    """Without the user's other columns. If ranking.csv has gone, only the rows in results.json."""
    rows = _stored_rows(result)
    with suppress(InputError):
        rows = _ranking(result, PAGE_ROWS)
    rows = rows[_own_columns(rows)]
    texts = rows.assign(score=rows["score"].map("{:.3g}".format)).astype("string").fillna("")
    lengths = texts.apply(lambda column: column.str.len())
    fitting = lengths.sum(axis=1).cumsum().searchsorted(PAGE_CHARACTERS) + 1
    kinds = [
        "number"
        if name in ("row", "score", *GROUP_COLUMNS)
        else "text long"
        if lengths[name].max() > LONG_TEXT
        else "text"
        for name in texts.columns
    ]
    return PageTable(list(zip(texts.columns, kinds, strict=True)), texts[:fitting].to_numpy().tolist())
