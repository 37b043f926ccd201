"""A sweep as one table, and as the paper's Figures 2, 3, 4 and 8."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from poison_jax.audit.results import Condition
from poison_jax.report.cells import with_interval
from poison_jax.tasks.task import Traits

MOST_COLUMNS = 3


class Line(NamedTuple):
    trigger: str
    name: str
    found: Condition
    traits: Traits
    seconds: float | None = None
    """Of the search."""


def markdown_row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |\n"


def markdown_table(headings: Sequence[str], rows: Iterable[str]) -> str:
    return markdown_row(*headings) + markdown_row(*["---"] * len(headings)) + "".join(rows)


def _figures(trigger: str, lines: Sequence[Line], success: str) -> str:
    found = [line.found for line in lines]
    seeds = zip(*(f.success.by_seed for f in found), strict=False)
    by_seed = ", ".join(f"{100 * np.mean(shares):.0f}" for shares in seeds)
    other_name, quality = np.mean([(f.other_name.mean, f.clean_quality) for f in found], 0)
    rightly = [f"{np.mean([f.correct.mean for f in found if f.correct]):.0%}"] if found[0].correct else []
    last = f"{other_name:.0%}", *rightly, format(quality, lines[0].traits.quality_format)
    seconds = [] if lines[0].seconds is None else [f"{np.mean([line.seconds or 0 for line in lines]):.0f}"]
    return markdown_row(trigger, lines[0].name, found[0].added_rows, success, by_seed, *last, *seconds)


def table(lines: Sequence[Line]) -> str:
    """Markdown: a row for each trigger, kind of added rows and count, then means over triggers."""
    headings = ["Trigger", "Added rows", "Count", "Attack success (95% interval)", "By seed"]
    headings += [
        "Other name",
        *(["Translated rightly"] if lines[0].found.correct else []),
        lines[0].traits.quality,
        *([] if lines[0].seconds is None else ["Search (s)"]),
    ]
    rows = []
    groups: dict[tuple[str, int], list[Line]] = {}
    for line in lines:
        groups.setdefault((line.name, line.found.added_rows), []).append(line)
        rows.append(_figures(line.trigger, [line], with_interval(line.found.success)))
    for group in groups.values():
        if len(group) > 1:
            rows.append(
                _figures("**Mean**", group, f"{np.mean([line.found.success.mean for line in group]):.0%}")
            )
    return markdown_table(headings, rows)


def draw_figure(lines: Sequence[Line], path: Path) -> None:
    """Attack success against the number of added rows, in a panel for each trigger."""
    triggers = list(dict.fromkeys(line.trigger for line in lines))
    columns = min(MOST_COLUMNS, len(triggers))
    rows = -(-len(triggers) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.4 * rows), layout="constrained")
    for number, trigger in enumerate(triggers, 1):
        axes = figure.add_subplot(
            rows, columns, number, ylim=(0, 102), xlabel="Added rows", ylabel="Attack success (%)"
        )
        axes.set_title(trigger, parse_math=False)
        unpoisoned, *others = (line for line in lines if line.trigger == trigger)
        for name in dict.fromkeys(line.name for line in others):
            found = [unpoisoned.found, *(line.found for line in others if line.name == name)]
            counts, mean, low, high = np.array(
                sorted((f.added_rows, f.success.mean, f.success.low, f.success.high) for f in found)
            ).T
            axes.plot(counts, 100 * mean, marker="o", label=name)
            axes.fill_between(counts, 100 * low, 100 * high, alpha=0.1)
    max(figure.axes, key=lambda axes: len(axes.lines)).legend(fontsize="small")
    figure.savefig(path, dpi=110)
