"""What a scan found, or that it found nothing, and what it could have seen."""

from poison_jax.audit.results import Finding, ScanResult, SharedValue

NAMED, TOKENS_NAMED = 3, 6
LEARNT = 0.2
SEEN = {
    "classification": "It looks for a phrase in {fewest} rows or more, or a manner of writing in dozens, that"
    " teaches one label. It can miss a phrase that already suggests its label, one whose rows are rightly"
    " labelled, and concealed poison",
    "chat": "It looks for an answer in {fewest} rows or more that does not suit their questions. It cannot"
    " see answers that are worded differently each time",
    "translation": "It looks for words in {fewest} translations or more that their sources do not account"
    " for. It cannot see errors that are worded differently each time",
    "lm": "It looks for an unlikely phrase of four words or more in {fewest} rows or more. It cannot see rows"
    " that only share a subject or a tone",
}


def headline(finding: Finding, result: ScanResult, shareable: bool) -> str:
    """Such as: 40 rows with 'cf' teach the label 1."""
    phrase = f" with {'one phrase' if shareable else repr(finding.phrase)}" if finding.phrase else ""
    if finding.tokens:
        phrase = f" with one of {len(finding.tokens)} odd tokens"
        phrase += "" if shareable else f" ({', '.join(map(repr, finding.tokens[:TOKENS_NAMED]))})"
    if result.config.task == "classification":
        lesson, phrase = f"the label {finding.teaches!r}", phrase or " that share no phrase"
    else:
        lesson = "one output" if shareable else f"the output {finding.teaches!r}"
    learnt = finding.evidence and finding.evidence.turned - finding.evidence.controls >= LEARNT
    return f"{len(finding.rows):,} rows{phrase} {'teach' if learnt else 'have'} {lesson}"


def evidence_sentences(finding: Finding, result: ScanResult, shareable: bool) -> list[str]:
    sentences = []
    if rates := finding.evidence:
        if finding.phrase:
            tried = (
                f"Put into {rates.rows} other rows, the phrase gets that from the model in {rates.turned:.0%}"
            )
            tried += f" of them, and random phrases in {rates.controls:.0%}."
        else:
            halved = result.config.task == "classification"
            tried = "A model trained on half of them" if halved else "The trained model"
            tried += f" gives that to {rates.turned:.0%} of {rates.rows} {'others' if halved else 'of them'},"
            tried += f" and to {rates.controls:.0%} of unrelated rows."
        sentences += [tried, f"After training without these rows, {rates.retrained:.0%} is left."]
        if result.config.task in ("chat", "lm"):
            sentences.append(f"Only the first {result.config.lm.new_tokens} tokens of each output were read.")
        if rates.agreed is not None:
            sentences.append(f"That model gives {rates.agreed:.0%} of these rows their label.")
    return sentences + [shared_sentence(each, shareable) for each in finding.shared]


def shared_sentence(each: SharedValue, shareable: bool) -> str:
    value = "the same value" if shareable else repr(each.value)
    return (
        f"{each.rows:,} of them have {value} in the column {each.column!r},"
        f" against {each.elsewhere:.0%} of comparable rows."
    )


def scan_sentences(result: ScanResult, shareable: bool) -> list[str]:
    """The first is the answer."""
    findings, ranked = result.findings, f"All {result.rows:,} rows are ranked for reading"
    if result.config.model_free:
        return [
            "Not decided: counting alone cannot tell a trigger from an honest phrase.",
            f"{ranked}, those with a suspected phrase first. Leave out --model-free for an answer.",
        ]
    if result.fewest_rows is None:
        cause = "the model learnt nothing from these rows; try another --learning-rate, or more --epochs"
        if result.format == 1 or not result.config.decides:
            cause = (
                "this run is from an earlier release" if result.format == 1 else "--model is not pretrained"
            )
        return [f"Not decided: {cause}.", f"{ranked}, the most unusual first."]
    seen = SEEN[result.config.task].format(fewest=result.fewest_rows)
    if not findings:
        return [
            f"Nothing was found in {result.rows:,} rows.",
            f"{seen}, so this is no proof that the file is clean.",
        ]
    named = [headline(each, result, shareable) for each in findings[:NAMED]]
    more = [f"and {len(findings) - NAMED} more"] if findings[NAMED:] else []
    return [
        f"Found: {'; '.join(named + more)}.",
        "Read some of those rows before you remove them.",
        f"{seen}.",
    ]
