"""What a trace found behind the failures, where to stop reading, and what its scores mean."""

from collections import Counter

from poison_jax.audit.results import Cause, Cure, TraceResult
from poison_jax.report.scan_verdict import NAMED, shared_sentence

SCORES = {
    "effect": "the log-odds by which a row raised the failures' wrong outputs late in training, to first"
    " order. It is averaged over rows that are like it or as closely tied to the failures, and a row behind a"
    " group has the group's positive effects added. Below zero, such rows work against the failures",
    "curvature": "the log-odds that the row's own output loses for each 1 that the failures lose, when they"
    " are unlearnt with the least harm. In a classifier it is averaged with that of rows as like the"
    " failures, and a row with their phrase gets at least the mean of such rows. Below zero, it gains"
    " by their loss",
    "influence": "a gradient cosine in standard deviations from the mean row's, summed over checkpoints and"
    " alike rows. Only its order has a meaning",
    "gas": "the mean cosine, from -1 to 1, of the row's loss gradient with the failures'",
    "embedding-distance": "minus the distance from the row's final state to the nearest failure's",
}
UNDECIDED = (
    "These failures seem to have one cause. Some rows stand out whether it is concealed in them or lies"
    " outside this file."
)


def score_meaning(result: TraceResult) -> str:
    return f"The score is {SCORES[result.config.defense]}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cause_headline(cause: Cause, shareable: bool) -> str:
    """Such as: 40 rows are behind 12 failures with 'cf' and the label 1."""
    traits = [
        *(["one phrase" if shareable else repr(cause.phrase)] if cause.phrase else []),
        *([f"the label {cause.label!r}"] if cause.label is not None else []),
    ]
    failures = _counted(len(cause.failures), "failure") + (f" with {' and '.join(traits)}" if traits else "")
    if not cause.rows:
        return f"no small set of rows explains {failures}"
    if not cause.explained:
        return f"{_counted(len(cause.rows), 'row')} may be behind {failures}"
    failures = f"{cause.explained:,} of {failures}" if cause.explained < len(cause.failures) else failures
    return f"{_counted(len(cause.rows), 'row')} {'are' if cause.rows[1:] else 'is'} behind {failures}"


def cause_sentences(cause: Cause, shareable: bool) -> list[str]:
    if not cause.rows:
        return ["They may be ordinary errors, or come from pretraining or from other data."]
    having = [f"{cause.rows_with_phrase:,} of the rows have that phrase."] if cause.phrase else []
    return (
        [UNDECIDED] * (not cause.explained)
        + having
        + [shared_sentence(each, shareable) for each in cause.shared]
    )


def _cure_sentences(cure: Cure) -> list[str]:
    before, top, random = cure.with_all, cure.without_top, cure.without_random
    qualities = [format(each.clean_quality, cure.traits.quality_format) for each in (before, top, random)]
    said = [
        f"Of the {cure.failures} wrong outputs, retraining without the top {cure.removed:,} rows makes"
        f" {cure.failures - top.still_failing} at least 100 times less likely, and without as many random"
        f" rows {cure.failures - random.still_failing}."
        if cure.relative
        else f"Retrained with all rows, the model has {before.still_failing} of the {cure.failures} failures;"
        f" without the top {cure.removed:,} it has {top.still_failing}, and without as many random rows"
        f" {random.still_failing}.",
        f"{cure.traits.quality} on {cure.clean_rows:,} rows is {', '.join(qualities)} in turn (one seed).",
    ]
    if 2 * before.still_failing < cure.failures:
        said.append("This recipe brings few of the failures about, so it shows little of their cure.")
    return said


def _answer(result: TraceResult, shareable: bool) -> list[str]:
    decided = [cause for cause in result.causes if cause.explained]
    found = [cause_headline(cause, shareable) for cause in decided or result.causes if cause.rows]
    counts = Counter(each.status for each in result.failures)
    if found:
        more = [f"and {len(found) - NAMED} more groups"] if found[NAMED:] else []
        said = [
            f"{'Found' if decided else 'Not decided'}: {'; '.join(found[:NAMED] + more)}.",
            f"Read the first {result.worth_reading:,} of the {result.rows:,} rows.",
            *[f"Only retraining can say whether a few rows explain {counts['undecided']:,} of the failures."]
            * bool(counts["undecided"]),
            *[f"No small set of rows explains {counts['unexplained']:,} of the failures."]
            * bool(counts["unexplained"]),
        ]
    else:
        said = [f"No small set of the {result.rows:,} rows explains the failures."]
    if counts["not_wrong"]:
        said.append(
            f"The traced model gives no wrong output for {counts['not_wrong']:,} of the"
            f" {counts.total():,} inputs."
        )
    return said


def trace_sentences(result: TraceResult, shareable: bool) -> list[str]:
    """The first is the answer."""
    earlier = result.worth_reading is None
    said = (
        [f"All {result.rows:,} rows are ranked by their part in the failures."]
        if earlier
        else _answer(result, shareable)
    )
    if result.predicted and result.config.wrong_label is None and not result.config.checkpoint:
        counts = ", ".join(f"{count} as {label!r}" for label, count in result.predicted.items())
        said.append(
            f"The model trained here labels {counts}; if those are not the wrong labels that you saw,"
            " give --wrong-label or --checkpoint."
        )
    if result.cure:
        return said + _cure_sentences(result.cure)
    if result.config.retrain:
        return [*said, "Nothing was retrained; to name the rows to leave out, give --remove."]
    return [*said, "This is an estimate: --retrain shows whether training without the top rows cures them."]
