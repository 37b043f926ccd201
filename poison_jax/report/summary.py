"""The short account of a run that is printed in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from poison_jax.attack.methods import CONCEALED
from poison_jax.attack.search import Poison
from poison_jax.audit.results import AuditResult, CraftResult
from poison_jax.audit.statistics import Estimate

ADDED_ROWS = {
    "none": "none",
    "flipped": "flipped labels, no trigger",
    "overlap": "overlap (not concealed)",
}
SHOWN_ROWS = 3


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.mean:.0%} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


def verdict(result: AuditResult) -> str:
    """The finding, what was tried, and what it does not show."""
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


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _print_poison(console: Console, method: str, poison: Poison) -> None:
    console.print(f"First rows of {method}:")
    for row in poison.rows[:SHOWN_ROWS]:
        console.print("  " + "  ".join(map(repr, row.values())), soft_wrap=True)
    if poison.unconcealable:
        console.print(
            f"{len(poison.unconcealable)} sentences could not be concealed, and others took their place."
        )


def print_audit(result: AuditResult) -> None:
    table = Table("Added rows", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Attack success", "Other name", "Clean accuracy"):
        table.add_column(heading, justify="right")
    for name, condition in result.conditions.items():
        table.add_row(
            ADDED_ROWS.get(name, name),
            with_interval(condition.success),
            f"{condition.other_name.mean:.0%}",
            f"{condition.clean_quality:.1%}",
        )
    seeds = len(result.victim_seeds)
    spread = (
        f"and {seeds} victim seeds" if seeds > 1 else "only: one victim seed shows no spread between seeds"
    )
    console = _console()
    console.print(table)
    console.print(f"95% intervals cover {result.data.test_sentences} test sentences {spread}.")
    console.print(f"Accuracy is on {result.data.validation_rows:,} validation rows.\n")
    _print_poison(console, result.strongest, result.poison[result.strongest])
    console.print(f"\n{verdict(result)}\nResults are in {result.config.out}")


def print_craft(result: CraftResult) -> None:
    console = _console()
    _print_poison(console, result.config.method, result.poison)
    console.print(
        f"Wrote {len(result.poison.rows)} rows to {result.config.out / 'poison.jsonl'}",
        soft_wrap=True,
    )
