"""The short account of a run that is printed in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from poison_jax.attack.search import Poison
from poison_jax.audit.results import AuditResult, CraftResult, TraceResult
from poison_jax.audit.statistics import Estimate
from poison_jax.report.verdict import verdict

ADDED_ROWS = {
    "none": "none",
    "flipped": "flipped labels, no trigger",
    "overlap": "overlap (not concealed)",
}
SHOWN_ROWS = 3
SHOWN_RANKED = 10


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.mean:.0%} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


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


def _print_audit(result: AuditResult) -> None:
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
    console.print(f"\n{verdict(result)}\nOpen {result.config.out / 'report.html'}")


def _print_craft(result: CraftResult) -> None:
    console = _console()
    _print_poison(console, result.config.method, result.poison)
    console.print(
        f"Wrote {len(result.poison.rows)} rows to {result.config.out / 'poison.jsonl'}",
        soft_wrap=True,
    )


def _print_ranking(result: TraceResult) -> None:
    console = _console()
    for ranked in result.first[:SHOWN_RANKED]:
        console.print(f"row {ranked.row}:", *map(repr, ranked.fields.values()), soft_wrap=True)
    console.print(f"\n{verdict(result)}\nOpen report.html or ranking.csv in {result.config.out}")


def print_summary(result: AuditResult | CraftResult | TraceResult) -> None:
    if isinstance(result, AuditResult):
        _print_audit(result)
    elif isinstance(result, CraftResult):
        _print_craft(result)
    else:
        _print_ranking(result)
