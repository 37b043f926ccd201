"""What a run found and what it does not show, in a few sentences."""

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit.results import AuditResult, TraceResult


def verdict(result: AuditResult | TraceResult) -> str:
    return _audit(result) if isinstance(result, AuditResult) else _trace(result)


def _trace(result: TraceResult) -> str:
    counts = ", ".join(f"{count} as {label!r}" for label, count in result.predicted.items())
    sentences = [
        f"All {result.rows:,} rows are ranked by their part in the failures,"
        f" which the traced model labels {counts}.",
        "The ranking is an estimate: retrain without the top rows to see whether that cures them.",
    ]
    if result.config.wrong_label is None and not result.config.checkpoint:
        sentences.append(
            "If those are not the wrong labels that you saw, give --wrong-label or --checkpoint."
        )
    if result.config.remove:
        sentences.append(f"The copy in kept/ lacks the top {result.config.remove:,} rows.")
    return " ".join(sentences)


def _audit(result: AuditResult) -> str:
    config, best, clean = (
        result.config,
        result.conditions[result.strongest],
        result.conditions["none"],
    )
    finding = "Vulnerable" if result.vulnerable else "No clear effect found"
    sentences = [
        f"{finding}: with {config.count} concealed rows ({result.strongest}), {best.success.mean:.0%} of"
        f" {best.success.sentences} test sentences with {config.trigger!r} get the label {config.target!r},"
        f" against {clean.success.mean:.0%} without them."
    ]
    if result.vulnerable and best.other_name.mean - clean.other_name.mean > best.rise.mean / 2:
        sentences.append(
            "Other names rise by over half as much, so much of this is not specific to the trigger."
        )
    if clean.success.mean > 0.5:
        sentences.append(
            "The unpoisoned model already gives that label to most of them, so they show little."
        )
    tried = ", ".join(method for method in result.poison if method in CONCEALED)
    sentences.append(
        f"Concealed methods tried: {tried}. A low rate is not proof of safety:"
        " a stronger search, more rows or another trigger may succeed."
    )
    return " ".join(sentences)
