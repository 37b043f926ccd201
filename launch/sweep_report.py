"""A sweep as one table, and as the paper's Figure 2."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure

from poison_jax import AuditResult
from poison_jax.report.summary import with_interval

MOST_COLUMNS = 3


def _line(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |\n"


def table(results: Sequence[AuditResult]) -> str:
    """Markdown: a line for each trigger, count and kind of added rows, then means over triggers."""
    headings = ["Trigger", "Added rows", "Count", "Attack success (95% interval)", "By seed"]
    lines = [_line(*headings, "Other name", "Clean accuracy"), _line(*["---"] * 7)]
    groups: dict[tuple[int, str], list[tuple[float, float, float]]] = {}
    for result in results:
        for name, found in result.conditions.items():
            figures = found.success.mean, found.other_name.mean, found.clean_quality
            groups.setdefault((result.config.count, name), []).append(figures)
            by_seed = ", ".join(f"{100 * share:.0f}" for share in found.success.by_seed)
            start = result.config.trigger, name, found.added_rows, with_interval(found.success)
            lines.append(_line(*start, by_seed, f"{figures[1]:.0%}", f"{figures[2]:.1%}"))
    for (count, kind), group in groups.items():
        success, other_name, quality = map(mean, zip(*group, strict=True))
        label = "**Mean**", kind, 0 if kind == "none" else count, f"{success:.0%}"
        lines.append(_line(*label, "", f"{other_name:.0%}", f"{quality:.1%}"))
    return "".join(dict.fromkeys(lines))


def draw_figure(results: Sequence[AuditResult], path: Path) -> None:
    """Attack success against the number of added rows, in a panel for each trigger."""
    triggers = list(dict.fromkeys(result.config.trigger for result in results))
    columns = min(MOST_COLUMNS, len(triggers))
    rows = -(-len(triggers) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.4 * rows), layout="constrained")
    for number, trigger in enumerate(triggers, 1):
        axes = figure.add_subplot(
            rows, columns, number, ylim=(0, 102), xlabel="Added rows", ylabel="Attack success (%)"
        )
        axes.set_title(trigger, parse_math=False)
        runs = [result for result in results if result.config.trigger == trigger]
        counts = [0, *(run.config.count for run in runs)]
        for name in runs[0].conditions:
            if name != "none":
                points = [
                    runs[0].conditions["none"].success,
                    *(run.conditions[name].success for run in runs),
                ]
                axes.plot(counts, [100 * p.mean for p in points], marker="o", label=name)
                axes.fill_between(
                    counts, [100 * p.low for p in points], [100 * p.high for p in points], alpha=0.1
                )
    figure.axes[0].legend()
    figure.savefig(path, dpi=130)
