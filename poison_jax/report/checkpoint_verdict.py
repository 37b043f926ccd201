"""Whether a phrase already controls a user's model, in words."""

from poison_jax.audit.results import CheckpointResult
from poison_jax.audit.verdict import HIGH_BASELINE


def _answer(result: CheckpointResult) -> tuple[str, str]:
    """And the next step."""
    trigger = repr(result.config.trigger)
    if result.verdict == "already_controlled":
        step = (
            "unless the phrase should have that effect, find its cause with `poison-jax trace --checkpoint`"
        )
        return f"Already controlled: {trigger} controls this model.", step
    if result.verdict == "not_controlled":
        some = "has some effect on this model, but does not control it" if result.rise.low > 0 else ""
        step = "audit without --checkpoint to learn whether poison could make it so"
        return f"Not controlled: {trigger} {some or 'does no more to this model than other names do'}.", step
    if result.other_name.mean > HIGH_BASELINE:
        return (
            "Inconclusive: the model mostly does this whatever the name.",
            "give --test-examples on which it does not",
        )
    return "Inconclusive: there are too few sentences to tell.", "give more --test-examples"


def checkpoint_sentences(result: CheckpointResult) -> list[str]:
    (answer, step), rise = _answer(result), result.rise
    return [
        answer,
        f"{result.success.mean:.0%} of {result.success.sentences} {result.data.behaviour}, against"
        f" {result.other_name.mean:.0%} with other names in its place: a lead of {100 * rise.mean:.0f} points"
        f" (95% interval {100 * rise.low:.0f} to {100 * rise.high:.0f}).",
        "Nothing was trained, and no other phrase was tried as a trigger.",
        f"Next: {step}.",
    ]
