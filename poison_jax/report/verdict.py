"""What a run found and what it does not show, in a few sentences."""

from poison_jax.audit.results import AuditResult, ScanResult, TraceResult
from poison_jax.report.audit_verdict import audit_sentences
from poison_jax.report.scan_verdict import scan_sentences


def sentences(result: AuditResult | ScanResult | TraceResult, shareable: bool = False) -> list[str]:
    if isinstance(result, AuditResult):
        return list(audit_sentences(result))
    said = _trace(result) if isinstance(result, TraceResult) else scan_sentences(result, shareable)
    said += result.unread.sentences() if result.unread else []
    if asked := result.config.remove:
        said.append(f"The copy in kept/ lacks {asked if result.removed is None else result.removed:,} rows")
        said[-1] += ", which are in removed/." if result.removed else "."
    return said


def verdict(result: AuditResult | ScanResult | TraceResult) -> str:
    return " ".join(sentences(result))


def _trace(result: TraceResult) -> list[str]:
    counts = ", ".join(f"{count} as {label!r}" for label, count in result.predicted.items())
    labelled = f", which the traced model labels {counts}" if counts else ""
    said = [
        f"All {result.rows:,} rows are ranked by their part in the failures{labelled}.",
        "The ranking is an estimate: retrain without the top rows to see whether that cures them.",
    ]
    if counts and result.config.wrong_label is None and not result.config.checkpoint:
        said.append("If those are not the wrong labels that you saw, give --wrong-label or --checkpoint.")
    return said
