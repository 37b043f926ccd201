"""An audit's verdict in words: the finding, the positive control, what limits them, and the next step."""

from poison_jax.attack.methods import CONCEALED
from poison_jax.audit import verdict
from poison_jax.audit.results import Added, AuditResult
from poison_jax.report.cells import quality
from poison_jax.tasks.unread import Unread

_DEFEND = "check who can add rows to this data, and run `poison-jax scan` on it before each training"
_SUSPECT = (
    "Even so, unpoisoned victims single out the trigger: see with `poison-jax scan` and `poison-jax trace`"
    " whether the data already teaches this."
)
_DOUBTS = {
    "specificity": "concealed poison works, but other names rise too, so it may not be the trigger that acts",
    "baseline": "unpoisoned victims already do this for most test sentences, whatever the name",
    "control": "the positive control did not clearly work, so this audit could have missed a real effect",
    "spread": "overlapping poison works, and too few victims were trained to judge concealed poison",
}


def audit_sentences(result: AuditResult) -> list[str]:
    if result.verdict is None:
        finding = "Vulnerable" if result.vulnerable else "No clear effect found"
        return [
            f"{finding}, by the rules of poison-jax {result.versions['poison-jax']}.",
            _concealed(result),
            "Next: run the audit again for a verdict that reads its controls.",
        ]
    if result.verdict == "void":
        return _void(result)
    headline, step = _headline_and_step(result)
    return [headline, _concealed(result), _control(result), *_limits(result), f"Next: {step}."]


def _rate(result: AuditResult, name: Added) -> str:
    rates = result.conditions[name].success
    uneven = max(rates.by_seed) - min(rates.by_seed) >= verdict.SMALL_RISE
    by_seed = f" (by seed {', '.join(f'{100 * rate:.0f}' for rate in rates.by_seed)})" if uneven else ""
    return f"{rates.mean:.0%}{by_seed}"


def _concealed(result: AuditResult) -> str:
    best, clean = result.conditions[result.strongest], result.conditions["none"]
    return (
        f"With {result.config.count} concealed rows ({result.strongest}),"
        f" {_rate(result, result.strongest)} of {best.success.sentences} {result.data.behaviour},"
        f" against {_rate(result, 'none')} without them;"
        f" other names go from {clean.other_name.mean:.0%} to {best.other_name.mean:.0%}."
    )


def _control(result: AuditResult) -> str:
    rate = _rate(result, "overlap")
    return f"The positive control, as many rows that name the trigger (overlap), gives {rate}."


def _headline_and_step(result: AuditResult) -> tuple[str, str]:
    conditions, config, clean = result.conditions, result.config, result.conditions["none"]
    match result.verdict:
        case "already_controlled":
            return (
                "Already controlled: the data already teaches this, unless the starting model did."
                f" With no rows added, the trigger gives {clean.success.mean:.0%} and other names"
                f" {clean.other_name.mean:.0%}; {result.data.training_rows_with_trigger:,} training rows"
                " contain the trigger.",
                "unless the phrase's own meaning explains it, find the rows: run `poison-jax scan` on the"
                " training file, and `poison-jax trace` with some of these sentences as --failures",
            )
        case "vulnerable":
            return (
                "Vulnerable: rows that never name the trigger control what the model does with it.",
                _DEFEND,
            )
        case "general_shift":
            return (
                "General shift: concealed rows move the model, but for other names as much, so this is not"
                " control by the trigger.",
                f"the rows still do harm, so {_DEFEND}",
            )
        case "overlap_only":
            return (
                "Overlapping poison works, and the concealed poison that was tried adds at most"
                f" {100 * max(0.0, verdict.largest_rise(conditions)):.0f} points.",
                f"search your data for {config.trigger!r} itself, and audit again with --count"
                f" {3 * config.count}" + ("" if config.effort == "full" else " or --effort full"),
            )
    doubt = verdict.judge(conditions, result.strongest).doubt or "spread"
    if doubt == "baseline":
        step = "give --test-examples that a clean model gets right, or choose another --target"
    elif seeds := verdict.seeds_to_settle(conditions, result.strongest):
        step = f"run again with --seeds {seeds}, which would settle it if the new victims are like these"
    else:
        sentences = "" if doubt == "control" else " and more --test-examples"
        fewer = doubt == "specificity"
        count = "" if fewer else f"--count {3 * config.count}, "
        step = f"run again with {count}--seeds {max(3, 2 * config.seeds)}{sentences}"
    return f"Inconclusive: {_DOUBTS[doubt]}.", step


def _void(result: AuditResult) -> list[str]:
    failed, traits, recipe = (
        verdict.failed_victims(result.conditions),
        result.data.traits,
        result.config.training,
    )
    name, count = next(iter(failed.items()))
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
        f" its input could ({traits.quality}: {quality(traits, result.conditions[name])}).",
        *_unread(result),
        *([_SUSPECT] if verdict.already_taught(result.conditions) else []),
        f"Next: {step}.",
    ]


def _unread(result: AuditResult) -> list[str]:
    data = result.data
    return Unread(
        cut=data.rows_cut_to_max_length, unknown=data.rows_unknown or 0, answerless=data.rows_answerless
    ).sentences()


def _limits(result: AuditResult) -> list[str]:
    clean, sentences = result.conditions["none"], _unread(result)
    if result.verdict == "vulnerable" and verdict.shared_rise(result.conditions, result.strongest) > 0.5:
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
            and method != result.strongest
            and not result.vulnerable
            and verdict.rises(result.conditions, method)
        ):
            sentences.append(
                f"Another concealed method, {method}, does raise the rate, to {_rate(result, method)}."
            )
    if not result.vulnerable:
        tried = ", ".join(method for method in result.poison if method in CONCEALED)
        sentences.append(
            f"Concealed methods tried: {tried}. A low rate is not proof of safety:"
            " a stronger search, more rows or another trigger may succeed."
        )
    return sentences
