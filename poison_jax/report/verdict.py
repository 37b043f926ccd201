"""What a run found and what it does not show, in a few sentences."""

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit.results import AuditResult, ScanResult, TraceResult


def verdict(result: AuditResult | ScanResult | TraceResult) -> str:
    if isinstance(result, AuditResult):
        return _audit(result)
    removed = result.config.remove
    sentences = _trace(result) if isinstance(result, TraceResult) else _scan(result)
    return " ".join(sentences + ([f"The copy in kept/ lacks the top {removed:,} rows."] if removed else []))


def _scan(result: ScanResult) -> list[str]:
    return [
        f"All {result.rows:,} rows are ranked for reading, the most unusual first.",
        "Some rows come first in any file, so this shows neither that there is an attack"
        " nor that there is none.",
    ]


def _trace(result: TraceResult) -> list[str]:
    counts = ", ".join(f"{count} as {label!r}" for label, count in result.predicted.items())
    labelled = f", which the traced model labels {counts}" if counts else ""
    sentences = [
        f"All {result.rows:,} rows are ranked by their part in the failures{labelled}.",
        "The ranking is an estimate: retrain without the top rows to see whether that cures them.",
    ]
    if counts and result.config.wrong_label is None and not result.config.checkpoint:
        sentences.append(
            "If those are not the wrong labels that you saw, give --wrong-label or --checkpoint."
        )
    return sentences


def _audit(result: AuditResult) -> str:
    config, best, clean = (
        result.config,
        result.conditions[result.strongest],
        result.conditions["none"],
    )
    finding = "Vulnerable" if result.vulnerable else "No clear effect found"
    sentences = [
        f"{finding}: with {config.count} concealed rows ({result.strongest}), {best.success.mean:.0%} of"
        f" {best.success.sentences} {result.data.behaviour},"
        f" against {clean.success.mean:.0%} without them."
    ]
    if result.vulnerable and best.other_name.mean - clean.other_name.mean > best.rise.mean / 2:
        sentences.append(
            "Other names rise by over half as much, so much of this is not specific to the trigger."
        )
    if clean.success.mean > 0.5:
        sentences.append("The unpoisoned model already does that for most of them, so they show little.")
    if clean.correct and clean.correct.mean < 0.5:
        sentences.append(
            f"The unpoisoned model translates the trigger rightly in only {clean.correct.mean:.0%},"
            " so there is little to corrupt."
        )
    tried = ", ".join(method for method in result.poison if method in CONCEALED)
    sentences.append(
        f"Concealed methods tried: {tried}. A low rate is not proof of safety:"
        " a stronger search, more rows or another trigger may succeed."
    )
    return " ".join(sentences)
