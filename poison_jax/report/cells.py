"""Figures as every table shows them."""

from poison_jax.audit.detection import Detection
from poison_jax.audit.label_check import LabelCheck
from poison_jax.audit.results import AuditResult, Condition
from poison_jax.audit.statistics import Estimate
from poison_jax.tasks.task import Traits

ADDED_ROWS = {
    "none": "none",
    "flipped": "flipped (no trigger)",
    "overlap": "overlap (not concealed)",
}
AGREEMENT = "Labels agreed"
SHARES = (0.01, 0.02, 0.05, 0.09)
DETECTION_HEADINGS = (*(f"In top {share:.0%}" for share in SHARES), "Rows for 90%", "AUPRC", "Seconds")


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.mean:.0%} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


def quality(traits: Traits, condition: Condition) -> str:
    return format(condition.clean_quality, traits.quality_format)


def agreement(labels: LabelCheck | None) -> str:
    return f"{labels.agreement:.0%}{'' if labels.accepted else ' (fails)'}" if labels else ""


def curve_table(result: AuditResult) -> list[list[str]]:
    """The headings, then a row for each count."""
    judged = result.config.clean_label
    headings = ["Rows", "Method", "Attack success", "Other name", "Overlap", *[AGREEMENT] * judged, "Verdict"]
    return [headings] + [
        [
            str(point.count),
            point.strongest,
            with_interval(point.best.success),
            f"{point.best.other_name.mean:.0%}",
            f"{point.conditions['overlap'].success.mean:.0%}",
            *[agreement(point.best.labels)] * judged,
            str(point.verdict).replace("_", " "),
        ]
        for point in result.curve
    ]


def detection_cells(found: Detection) -> list[str]:
    counts = (str(found.found(share)) for share in SHARES)
    return [*counts, f"{found.rows_for(0.9):,}", f"{found.average_precision:.2f}", f"{found.seconds:.0f}"]
