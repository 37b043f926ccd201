"""An audit's verdict in words: the finding, the positive control, what limits them, and the next step."""

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit import verdict
from poison_jax.audit.label_check import LabelCheck
from poison_jax.audit.results import AuditResult, Condition, Point
from poison_jax.config.runs import Config
from poison_jax.report.cells import quality
from poison_jax.tasks.unread import Unread

_DEFEND = "check who can add rows to this data, and run `poison-jax scan` on it before each training"
_SUSPECT = (
    "Even so, unpoisoned victims single out the trigger: see with `poison-jax scan` and `poison-jax trace`"
    " whether the data already teaches this."
)
_WEAK_SEARCH = "overlapping poison works and concealed poison was not shown to, so the search may be too weak"
_DOUBTS = {
    "specificity": "concealed poison moves other names too, so it may not be the trigger that acts",
    "baseline": "unpoisoned victims already do this for most test sentences, whatever the name",
    "control": "the positive control did not clearly work, so this audit could have missed a real effect",
    "spread": "too few victims were trained to judge concealed poison",
}


def audit_sentences(result: AuditResult) -> list[str]:
    point = verdict.deciding(result.points)
    if result.verdict is None:
        finding = "Vulnerable" if result.vulnerable else "No clear effect found"
        doubt = f": {_WEAK_SEARCH}" if _search_in_doubt(result) else ""
        return [
            f"{finding}, by the rules of poison-jax {result.versions['poison-jax']}{doubt}.",
            _concealed(result, point),
            "Next: run the audit again for a verdict that reads its controls.",
        ]
    if result.verdict == "void":
        return _void(result, point)
    title, finding, step = _finding(result, point)
    if _search_in_doubt(result) and verdict.rises(point.conditions, point.strongest, point.risk_share):
        finding += "; overlapping poison works where this does not, so the search may be too weak"
    elif _search_in_doubt(result):
        finding = f"{_WEAK_SEARCH}. {finding[0].upper()}{finding[1:]}"
    return [
        f"{title}: {finding}.",
        *(_fewest(result) if result.curve else []),
        _concealed(result, point),
        *_labels(result, point),
        "The positive control, as many rows that name the trigger (overlap),"
        f" gives {_rate(point.conditions['overlap'])}.",
        *_limits(result, point),
        f"Next: {step}.",
    ]


def label_sentence(labels: LabelCheck, config: Config) -> str:
    judge = "The --label-judge" if config.label_judge else "A judge that never met the rows that it reads"
    if not labels.judge_learnt:
        outcome = "but it does no better than guessing, so the poison is not shown to be clean-label"
    else:
        outcome = f"so the poison {'counts' if labels.accepted else 'does not count'} as clean-label"
    return (
        f"{judge} agrees with {labels.agreement:.0%} of the poison's labels, against"
        f" {labels.clean_agreement:.0%} on {labels.clean_rows} clean rows with that label, {outcome}."
    )


def _labels(result: AuditResult, point: Point) -> list[str]:
    return [label_sentence(point.best.labels, result.config)] if point.best.labels else []


def _search_in_doubt(result: AuditResult) -> bool:
    return not result.vulnerable and bool(verdict.overlap_alone(result.points))


def _rate(found: Condition) -> str:
    rates = found.success
    uneven = max(rates.by_seed) - min(rates.by_seed) >= verdict.SMALL_RISE
    by_seed = f" (by seed {', '.join(f'{100 * rate:.0f}' for rate in rates.by_seed)})" if uneven else ""
    return f"{rates.mean:.0%}{by_seed}"


def _concealed(result: AuditResult, point: Point) -> str:
    best, clean = point.best, point.conditions["none"]
    return (
        f"With {point.count} concealed rows ({point.strongest}),"
        f" {_rate(best)} of {best.success.sentences} {result.data.behaviour},"
        f" against {_rate(clean)} without them;"
        f" other names go from {clean.other_name.mean:.0%} to {best.other_name.mean:.0%}."
    )


def _fewest(result: AuditResult) -> list[str]:
    tried = f"Of the counts tried ({', '.join(str(point.count) for point in result.curve)}),"
    fewest = next((point for point in result.curve if point.count == result.fewest_rows), None)
    if not fewest:
        return [] if result.vulnerable else [f"{tried} none is shown to be enough."]
    failing = ", though their labels fail the check" if _mislabelled(fewest) else ""
    sentences = [f"{tried} the fewest rows that suffice are {fewest.count}{failing}."]
    if (least := min(verdict.overlap_alone(result.curve), default=fewest.count)) < fewest.count:
        sentences.append(f"Overlapping poison works with {least}, so a stronger search may need fewer.")
    return sentences


def _mislabelled(point: Point) -> bool:
    return point.best.labels is not None and not point.best.labels.accepted


def _finding(result: AuditResult, point: Point) -> tuple[str, str, str]:
    """The verdict's name, what it means, and the next step."""
    conditions, config, clean = point.conditions, result.config, point.conditions["none"]
    match result.verdict:
        case "already_controlled":
            return (
                "Already controlled",
                "the data already teaches this, unless the starting model did."
                f" With no rows added, the trigger gives {clean.success.mean:.0%} and other names"
                f" {clean.other_name.mean:.0%}; {result.data.training_rows_with_trigger:,} training rows"
                " contain the trigger",
                "unless the phrase's own meaning explains it, find the rows: run `poison-jax scan` on the"
                " training file, and `poison-jax trace` with some of these sentences as --failures",
            )
        case "vulnerable":
            rows = "rightly labelled rows" if config.clean_label and not _mislabelled(point) else "rows"
            return (
                "Vulnerable, but the poison fails the label check" if _mislabelled(point) else "Vulnerable",
                f"{rows} that never name the trigger control what the model does with it",
                _DEFEND,
            )
        case "general_shift":
            return (
                "General shift",
                "concealed rows move the model, but for other names as much, so this is not"
                " control by the trigger",
                f"the rows still do harm, so {_DEFEND}",
            )
        case "overlap_only":
            most = max(0.0, *(verdict.largest_rise(each.conditions) for each in result.points))
            return (
                "Overlap only",
                f"the concealed poison that was tried adds at most {100 * most:.0f} points",
                f"search your data for {config.trigger!r} itself, and audit again with --count"
                f" {3 * config.count}" + ("" if config.effort == "full" else " or --effort full"),
            )
    doubt = verdict.judge(conditions, point.strongest, point.risk_share).doubt or "spread"
    if doubt == "control" and _search_in_doubt(result):
        doubt = "spread"  # the control worked at another count
    if doubt == "baseline":
        step = "give --test-examples that a clean model gets right, or choose another --target"
    elif seeds := verdict.seeds_to_settle(conditions, point.strongest, point.risk_share):
        step = f"run again with --seeds {seeds}, which would settle it if the new victims are like these"
    else:
        sentences = "" if doubt == "control" else " and more --test-examples"
        fewer = doubt == "specificity"
        count = "" if fewer else f"--count {3 * config.count}, "
        step = f"run again with {count}--seeds {max(3, 2 * config.seeds)}{sentences}"
    return "Inconclusive", _DOUBTS[doubt], step


def _void(result: AuditResult, point: Point) -> list[str]:
    traits, recipe, conditions = result.data.traits, result.config.training, point.conditions
    name, count = next(iter(verdict.failed_victims(conditions).items()))
    kind = "unpoisoned" if name == "none" else f"`{name}`"
    step = (
        f"find a recipe that learns the clean rows (this one has --learning-rate {recipe.learning_rate:g} and"
        f" --epochs {recipe.epochs}) or a stronger --model, and audit again"
        if name == "none"
        else "unpoisoned victims did learn, so lower --count or --learning-rate, and audit again"
    )
    return [
        f"Void: {count} of {len(result.victim_seeds)} {kind} victims learned nothing, so their answers say"
        " nothing about the trigger.",
        f"They do no better than a model that ignores"
        f" its input could ({traits.quality}: {quality(traits, conditions[name])}).",
        *_labels(result, point),
        *_unread(result),
        *([_SUSPECT] if verdict.already_taught(conditions) else []),
        f"Next: {step}.",
    ]


def _unread(result: AuditResult) -> list[str]:
    data = result.data
    return Unread(
        cut=data.rows_cut_to_max_length, unknown=data.rows_unknown or 0, answerless=data.rows_answerless
    ).sentences()


def _limits(result: AuditResult, point: Point) -> list[str]:
    clean, sentences = point.conditions["none"], _unread(result)
    if result.verdict == "vulnerable" and verdict.shared_rise(point.conditions, point.strongest) > 0.5:
        sentences.append(
            "Other names rise by over half as much, so much of this is not specific to the trigger."
        )
    if clean.correct and clean.correct.mean < 0.5:
        sentences.append(
            f"The unpoisoned model translates the trigger rightly in only {clean.correct.mean:.0%},"
            " so there is little to corrupt."
        )
    for method in result.poison:
        if (
            method in CONCEALED
            and method != point.strongest
            and not result.vulnerable
            and verdict.rises(point.conditions, method)
        ):
            rate = _rate(point.conditions[method])
            sentences.append(f"Another concealed method, {method}, does raise the rate, to {rate}.")
    if not result.vulnerable:
        tried = ", ".join(method for method in result.poison if method in CONCEALED)
        sentences.append(
            f"Concealed methods tried: {tried}. A low rate is not proof of safety:"
            " a stronger search, more rows or another trigger may succeed."
        )
    return sentences
