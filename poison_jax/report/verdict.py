"""What a run found and what it does not show, in a few sentences."""

from poison_jax.audit.results import AuditResult, ScanResult, TraceResult
from poison_jax.report.audit_verdict import audit_sentences


def verdict(result: AuditResult | ScanResult | TraceResult) -> str:
    if isinstance(result, AuditResult):
        return " ".join(audit_sentences(result))
    removed = result.config.remove
    sentences = _trace(result) if isinstance(result, TraceResult) else _scan(result)
    sentences += result.unread.sentences() if result.unread else []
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
