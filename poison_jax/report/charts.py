"""The report's pictures, as SVG in a data URI."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from poison_jax.audit.detection import Detection
from poison_jax.audit.results import AuditResult, Defended
from poison_jax.tasks.task import Traits

ACCENT = "#c2410c"
MOST_LABELS_APART = 4


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    with rc_context({"svg.hashsalt": "poison-jax"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _figure() -> Figure:
    return Figure(figsize=(10, 3.4), layout="constrained")


def success_curve(result: AuditResult) -> str:
    """Figure 2, starting from the unpoisoned victims."""
    figure, counts = _figure(), [0, *(point.count for point in result.curve)]
    axes = figure.add_subplot(xlabel="Poison rows", ylabel="Attack success (%)", ylim=(-3, 103))
    axes.set_xscale("symlog", linthresh=counts[1], linscale=0.3)
    axes.set_xticks(counts, list(map(str, counts)))
    axes.minorticks_off()
    best = [result.conditions["none"], *(point.best for point in result.curve)]
    overlap = [result.conditions["none"], *(point.conditions["overlap"] for point in result.curve)]
    for label, style, colour, rates in (
        ("overlap (not concealed)", "s:", "#94a3b8", [found.success for found in overlap]),
        ("concealed, another name", "^--", "#334155", [found.other_name for found in best]),
        ("concealed, the trigger", "o-", ACCENT, [found.success for found in best]),
    ):
        low, mean, high = 100 * np.array([(rate.low, rate.mean, rate.high) for rate in rates]).T
        reach = np.abs([mean - low, high - mean])
        axes.errorbar(counts, mean, reach, fmt=style, color=colour, capsize=3, elinewidth=1, label=label)
    if result.fewest_rows:
        axes.vlines(result.fewest_rows, -3, 103, ACCENT, alpha=0.12, linewidth=14, label="fewest rows")
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    return _data_uri(figure)


def detection_curves(detections: Mapping[str, Detection]) -> str:
    """Figure 5, centre and right: poison found against rows read."""
    figure = _figure()
    axes = figure.add_subplot(xscale="log", xlabel="Rows read", ylabel="Poison rows found")
    for number, (name, found) in enumerate(detections.items()):
        counts = [0, *range(1, len(found.ranks) + 1), len(found.ranks)]
        style = ":" if name == "random" else "-" if number < 10 else "--"
        axes.step([1, *found.ranks, found.rows], counts, style, where="post", label=name)
    figure.legend(loc="outside right center", frameon=False)
    return _data_uri(figure)


def training_curves(defended: Defended, traits: Traits) -> str:
    """Figures 5, left, and 9."""
    figure, curve = _figure(), defended.training
    left, right = figure.subplots(1, 2, subplot_kw={"xlabel": "Training step"})
    left.plot(curve.steps, 100 * np.array(curve.success), "o-", color=ACCENT)
    left.set(ylabel="Attack success (%)", ylim=(0, 102))
    right.plot(curve.steps, curve.clean_quality, "o-", color="#475569")
    right.set(ylabel=traits.quality)
    right.yaxis.set_major_formatter(lambda value, _: format(value, traits.quality_format))
    return _data_uri(figure)


def planes(defended: Defended) -> str:
    """Figure 6."""
    figure = _figure()
    panels = figure.subplots(1, 2, subplot_kw={"xticks": [], "yticks": []})
    for axes, (title, plane) in zip(panels, defended.planes.items(), strict=True):
        axes.set_title(f"{title.capitalize()} model")
        groups = {f"clean {label[:20]}": points for label, points in sorted(plane.clean.items())}
        if len(groups) > MOST_LABELS_APART:
            groups = {"clean": [point for points in groups.values() for point in points]}
        for name, points in groups.items():
            axes.scatter(*np.transpose(points), s=8, alpha=0.35, linewidths=0, label=name)
        axes.scatter(*np.transpose(plane.tests), s=30, marker="^", color="black", label="with the trigger")
        axes.scatter(*np.transpose(plane.poison), s=45, marker="X", color=ACCENT, label="poison")
    with rc_context({"text.parse_math": False}):
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return _data_uri(figure)
