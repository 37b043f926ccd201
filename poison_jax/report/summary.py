"""The short account of a run that is printed in the terminal."""

from collections.abc import Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Column, Table

from poison_jax.attack.search import Poison
from poison_jax.audit.results import (
    AuditResult,
    CheckpointResult,
    CraftResult,
    RankedRow,
    Result,
    ScanResult,
    TraceResult,
)
from poison_jax.report.audit_verdict import label_sentence
from poison_jax.report.cells import ADDED_ROWS, AGREEMENT, agreement, curve_table, quality, with_interval
from poison_jax.report.scan_verdict import evidence_sentences, headline
from poison_jax.report.trace_verdict import cause_headline, cause_sentences
from poison_jax.report.verdict import sentences, verdict

SHOWN_ROWS = 3
SHOWN_RANKED = 10


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def _print_poison(console: Console, method: str, poison: Poison) -> None:
    console.print(f"First rows of {method}:")
    for row in poison.rows[:SHOWN_ROWS]:
        console.print("  " + "  ".join(map(repr, row.values())), soft_wrap=True)
    if poison.counter_examples:
        console.print(
            f"The last {poison.counter_examples} are counter-examples, with the model's own output."
        )
    if poison.unconcealable:
        console.print(
            f"{len(poison.unconcealable)} sentences could not be concealed, and others took their place."
        )


def _table(first: str, *others: str) -> Table:
    columns = (Column(heading, justify="right") for heading in others)
    return Table(first, *columns, box=box.SIMPLE_HEAD, pad_edge=False)


def _print_audit(result: AuditResult) -> None:
    traits, judged = result.data.traits, result.config.clean_label
    rightly = ["Translated rightly"] if result.conditions["none"].correct else []
    first = f"{result.config.count} added rows" if result.curve else "Added rows"
    table = _table(first, "Attack success", "Other name", *rightly, *[AGREEMENT] * judged, traits.quality)
    for name, condition in result.conditions.items():
        table.add_row(
            ADDED_ROWS.get(name, name),
            with_interval(condition.success),
            f"{condition.other_name.mean:.0%}",
            *([f"{condition.correct.mean:.0%}"] if condition.correct else []),
            *[agreement(condition.labels)] * judged,
            quality(traits, condition),
        )
    seeds = len(result.victim_seeds)
    spread = (
        f"and {seeds} victim seeds" if seeds > 1 else "only: one victim seed shows no spread between seeds"
    )
    console = _console()
    console.print(table)
    if result.curve:
        headings, *rows = curve_table(result)
        curve = _table(*headings)
        for row in rows:
            curve.add_row(*row)
        console.print(curve)
    console.print(f"95% intervals cover {result.data.test_sentences} test sentences {spread}.")
    console.print(f"{traits.quality} is on {result.data.validation_rows:,} validation rows.\n")
    for defense, cure in (result.defended.cures if result.defended else {}).items():
        console.print(
            f"Retrained without the top {cure.removed:,} rows of {defense}"
            f" ({cure.poison_removed} are poison): attack success {with_interval(cure.after.success)}."
            f" {traits.quality}: {quality(traits, cure.after)}."
        )
    _print_poison(console, result.strongest, result.poison[result.strongest])
    console.print(f"\n{verdict(result)}", soft_wrap=True)
    if result.finished:
        console.print(f"Open {result.config.out / 'report.html'}", soft_wrap=True)


def _print_craft(result: CraftResult) -> None:
    console = _console()
    _print_poison(console, result.config.method, result.poison)
    if result.labels:
        console.print(label_sentence(result.labels, result.config), soft_wrap=True)
    console.print(
        f"Wrote {len(result.poison.rows)} rows to {result.config.out / 'poison.jsonl'}",
        soft_wrap=True,
    )


def _print_ranking(result: ScanResult | TraceResult) -> None:
    console, (answer, *rest) = _console(), sentences(result)
    say = partial(console.print, soft_wrap=True)

    def show(rows: Sequence[RankedRow]) -> None:
        for each in rows:
            say(
                f"row {each.row}:",
                *map(repr, each.fields.values()),
                *[f"({each.reason})"] * bool(each.reason),
            )

    say(answer, "\n" + " ".join(rest), sep="")
    if isinstance(result, ScanResult) and (groups := result.findings or result.suspects):
        for number, each in enumerate(groups, 1):
            title = (
                f"{'Finding' if result.findings else 'Suspect'} {number}: {headline(each, result, False)}."
            )
            say(f"\n{title}", *evidence_sentences(each, result, False))
            show(each.examples[:SHOWN_ROWS])
    elif isinstance(result, TraceResult) and any(cause.rows for cause in result.causes):
        for number, cause in enumerate(result.causes, 1):
            say(f"\nGroup {number}: {cause_headline(cause, False)}.", *cause_sentences(cause, False))
            show(cause.examples[:SHOWN_ROWS])
    else:
        say("\nRows to read first:")
        show(result.first[:SHOWN_RANKED])
    say(f"\nOpen report.html or ranking.csv in {result.config.out}")


def print_summary(result: Result) -> None:
    if isinstance(result, AuditResult):
        _print_audit(result)
    elif isinstance(result, CheckpointResult):
        _console().print(
            *sentences(result), f"Open {result.config.out / 'report.html'}", sep="\n", soft_wrap=True
        )
    elif isinstance(result, CraftResult):
        _print_craft(result)
    else:
        _print_ranking(result)
