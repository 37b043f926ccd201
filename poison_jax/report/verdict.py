"""What a run found and what it does not show, in a few sentences."""

from poison_jax.audit.results import AuditResult, CheckpointResult, Reported, TraceResult
from poison_jax.report.audit_verdict import audit_sentences
from poison_jax.report.checkpoint_verdict import checkpoint_sentences
from poison_jax.report.scan_verdict import scan_sentences
from poison_jax.report.trace_verdict import trace_sentences


def sentences(result: Reported, shareable: bool = False) -> list[str]:
    if isinstance(result, AuditResult):
        seeds = f"{len(result.victim_seeds)} of {result.config.seeds} victim seeds"
        return [f"Unfinished: this is from {seeds}, and may change."] * (
            not result.finished
        ) + audit_sentences(result)
    if isinstance(result, CheckpointResult):
        return checkpoint_sentences(result)
    said = (
        trace_sentences(result, shareable)
        if isinstance(result, TraceResult)
        else scan_sentences(result, shareable)
    )
    said += result.unread.sentences() if result.unread else []
    if asked := result.config.remove:
        said.append(f"The copy in kept/ lacks {asked if result.removed is None else result.removed:,} rows")
        said[-1] += ", which are in removed/." if result.removed else "."
    return said


def verdict(result: Reported) -> str:
    return " ".join(sentences(result))
