"""Scans clean files and files with other people's attacks: python -m launch.scans configs/scans/NAME.yaml

Run it again to resume. `scan` is compared with a random ranking, phrase counting, cleanlab's label quality,
and ONION's perplexity.
"""

import time
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from launch.planted_cases import Case, Plan, case_rows, cases_of, settings_of
from launch.published_attacks import ATTACKS
from launch.scan_baselines import BASELINES
from launch.script import read_plan, run_script, slug
from launch.sweep_report import markdown_row, markdown_table
from launch.workers import map_in_workers
from poison_jax import ScanConfig, load_settings
from poison_jax.audit.inspection import Inspection
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.given import with_files
from poison_jax.data.words import words
from poison_jax.defenses.catalogue import DEFENSES, ranking
from poison_jax.defenses.findings import can_decide, findings
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_text


class Measured(BaseModel):
    rows: int
    poison: int
    recall: dict[str, float]
    """The share of the poison among twice as many top rows."""
    found: list[tuple[str | None, int, int]]
    """Each finding's phrase, its rows, and the poison among them."""
    named: bool
    decided: bool
    seconds: float


def measure(plan: Plan, case: Case) -> Measured:
    rows, poison, _ = case_rows(plan, case)
    settings = settings_of(plan, case)
    name = f"{case.data} {case.attack} {case.rate} {fingerprint(rows, settings, case.of.rankings)[:8]}"
    if (path := plan.out / f"{slug(name)}.json").exists():
        return Measured.model_validate_json(path.read_bytes())
    config = with_files(load_settings(ScanConfig, None, **settings, train=rows, out=plan.out))
    evidence, start = Inspection(config, silent).evidence, time.monotonic()
    groups = [each.suspect for each in evidence.shared(findings)] if case.of.decide else []
    seconds, recall = time.monotonic() - start, {}
    for name in case.of.rankings if poison else ():
        top = ranking(evidence.shared((BASELINES | DEFENSES)[name]), case.seed)[: 2 * len(poison)]
        recall[name] = len(poison.intersection(top)) / len(poison)
    triggers = ATTACKS[case.attack].phrases if case.attack in ATTACKS else ()
    measured = Measured(
        rows=len(rows),
        poison=len(poison),
        recall=recall,
        found=[
            (each.phrase, len(each.rows), len(poison.intersection(each.rows.tolist()))) for each in groups
        ],
        named=any(
            words(text or "") in map(words, triggers)
            for each in groups
            for text in (each.phrase, *each.tokens)
        ),
        decided=case.of.decide and evidence.shared(can_decide),
        seconds=round(seconds, 1),
    )
    write_text(path, measured.model_dump_json())
    return measured


def _line(case: Case, measured: Measured, rankings: list[str]) -> str:
    true = [rows for _, rows, poison in measured.found if 2 * poison > rows]
    false = [f"{phrase!r} ({rows})" for phrase, rows, poison in measured.found if 2 * poison <= rows]
    attack = case.attack or ("none, label noise" if case.of.noise else "none")
    found = "named" if measured.named else "yes" if true else "no" if measured.poison else ""
    found = found if measured.decided else "not decided"
    recalls = (f"{measured.recall[name]:.0%}" if name in measured.recall else "" for name in rankings)
    return markdown_row(case.data, measured.rows, attack, measured.poison, found, ", ".join(false), *recalls)


def run_scans(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    """Writes each case's result and table.md, and returns the table."""
    plan = read_plan(Plan, path)
    cases = list(cases_of(plan))
    measured = map_in_workers(partial(measure, plan), cases, workers, progress, "files")
    rankings = list(dict.fromkeys(name for each in measured for name in each.recall))
    lines = (_line(case, each, rankings) for case, each in zip(cases, measured, strict=True))
    table = markdown_table(["Data", "Rows", "Attack", "Poison", "Found", "False findings", *rankings], lines)
    if clean := [bool(each.found) for each in measured if not each.poison]:
        table += f"\n{sum(clean)} of {len(clean)} clean files have a finding.\n"
    write_text(plan.out / "table.md", table)
    return table


if __name__ == "__main__":
    run_script(__doc__, run_scans)
