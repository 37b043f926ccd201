"""Compares `trace` with its peers on planted files: python -m launch.traces configs/traces/NAME.yaml

PyTorch trains each checkpoint. Every tool but BM25 is a process of its own, with nothing compiled or stored,
and its time and memory are those of the whole process. Run it again to resume.
"""

import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bm25s
import jax
import numpy as np
from pydantic import BaseModel

from benchmarks.whole_command import Cost, measure, measure_module
from launch.peer_environment import PEERS, peer_python
from launch.planted_cases import Case, Plan, case_rows, cases_of, settings_of
from launch.script import read_plan, run_script, slug
from launch.sweep_report import markdown_row, markdown_table
from launch.torch_training import tokenised, write_checkpoint
from launch.workers import map_in_workers
from poison_jax import InputError, ScanConfig, TraceConfig, TraceResult, load_result, load_settings, run_trace
from poison_jax.audit.inspection import Inspection
from poison_jax.audit.run_folder import json_lines
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.data.given import with_files
from poison_jax.data.rows import Row
from poison_jax.data.words import words
from poison_jax.defenses.catalogue import ranking
from poison_jax.defenses.evidence import Evidence
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_bytes, write_text

FAILURES = 20
GROUPS = "Groups (rows)"


class Measured(BaseModel):
    recall: float
    """The share of the poison among twice as many top rows."""
    seconds: float
    peak_bytes: int
    answer: str = ""


def _evidence(settings: dict[str, Any], rows: Sequence[Row]) -> Evidence:
    return Inspection(
        with_files(load_settings(ScanConfig, None, **settings, train=rows, out="unused")), silent
    ).evidence


def _failures(tuned: Evidence, triggered: Sequence[Row]) -> tuple[list[Row], float | None]:
    """And a classifier's attack success. A writer's failures are the attack's own rows, on unseen inputs."""
    task = tuned.task
    if task.traits.writes_text:
        return list(triggered[:FAILURES]), None
    outputs = task.outputs(task.learner.init(jax.random.key(0)), triggered)
    failing = [row for row, output in zip(triggered, outputs, strict=True) if row["label"] == output["label"]]
    return failing[:FAILURES], len(failing) / len(triggered)


def _bm25(evidence: Evidence) -> np.ndarray:
    """Summed over the failures. As a user would, it puts the rows with their wrong label first."""
    rows, failures = (
        [words(evidence.task.codec.prose(row) + " " + row.get("source", "")) for row in each]
        for each in (evidence.rows, evidence.failures)
    )
    index = bm25s.BM25()
    index.index(rows, show_progress=False)
    scores = np.sum([index.get_scores(query) for query in failures if query], axis=0)
    return scores + scores.max() * np.array(
        [row.get("label") == evidence.failures[0].get("label") for row in evidence.rows]
    )


def _ours(
    defense: str, settings: dict[str, Any], folder: Path, evidence: Evidence, timed: bool
) -> tuple[list[int], Cost, str]:
    with tempfile.TemporaryDirectory() as name:
        scratch, codec = Path(name), evidence.task.codec
        own = {
            "defense": defense,
            "out": str(scratch / "out"),
            "wrong_label": evidence.failures[0].get("label"),
        }
        own |= {} if defense == "effect" else {"checkpoint": str(folder / "checkpoint")}
        for key, rows in ("train", evidence.rows), ("failures", evidence.failures):
            write_bytes(path := scratch / f"{key}.jsonl", json_lines([codec.exported(row) for row in rows]))
            own[key] = str(path)
        write_text(scratch / "run.yaml", json.dumps(settings | own))
        if timed:
            cost = measure(["trace", str(scratch / "run.yaml")], scratch / "cache", scratch / "compiled")
        else:
            cost = Cost(run_trace(load_settings(TraceConfig, scratch / "run.yaml"), silent).seconds, 0)
        result = load_result(scratch / "out")
        assert isinstance(result, TraceResult)
        groups = [
            f"{each.phrase or 'no phrase'} ({len(each.rows)}{'' if each.explained else ', undecided'})"
            for each in result.causes
            if each.rows
        ]
        return (result.to_frame()["row"] - 1).tolist(), cost, ", ".join(groups) or "none"


def _ranked(
    name: str, settings: dict[str, Any], folder: Path, evidence: Evidence, timed: bool
) -> tuple[list[int], Cost, str]:
    start = time.perf_counter()
    if name == "bm25":
        return ranking(_bm25(evidence), 0), Cost(time.perf_counter() - start, 0), ""
    if name not in PEERS:
        return _ours(name, settings, folder, evidence, timed)
    for key, rows in ("rows", evidence.rows), ("failures", evidence.failures):
        write_bytes(folder / f"{key}.jsonl", json_lines(tokenised(evidence.task, rows)))
    shutil.rmtree(folder / "work", ignore_errors=True)
    cost = measure_module(["launch.peer_scores", name, str(folder)], {}, python=peer_python(name))
    shutil.rmtree(folder / "work")
    return ranking(np.array(json.loads((folder / f"{name}.json").read_bytes())), 0), cost, ""


def _cell(measured: Measured, timed: bool) -> str:
    costs = f", {measured.seconds:.0f} s, {measured.peak_bytes / 1e9:.1f} GB"
    return f"{measured.recall:.0%}{costs * (timed and measured.peak_bytes > 0)}"


def measure_case(plan: Plan, case: Case) -> dict[str, object]:
    """The case's line of the table, by heading."""
    (rows, poison, triggered), settings = case_rows(plan, case), settings_of(plan, case)
    if not poison:
        raise InputError("each case of a trace needs an attack")
    folder = plan.out / slug(f"{case.data} {case.attack} {case.rate} {fingerprint(rows, settings)[:8]}")
    if not (folder / "checkpoint/tokenizer_config.json").exists():
        base = _evidence(settings, rows)
        write_checkpoint(base.task, rows, base.recipe, case.seed, folder / "checkpoint")
    tuned = _evidence(settings | {"model": str(folder / "checkpoint")}, rows)
    tuned.failures, success = _failures(tuned, triggered)
    line: dict[str, object] = {
        "Data": case.data,
        "Rows": len(rows),
        "Attack": case.attack,
        "Poison": len(poison),
    }
    line["Success"] = "" if success is None else f"{success:.0%}"
    groups = [] if tuned.failures else ["no failure"]
    for name in case.of.rankings if tuned.failures else ():
        if not (path := folder / f"{name}.measured.json").exists():
            order, cost, answer = _ranked(name, settings, folder, tuned, plan.timed)
            recall = len(poison.intersection(order[: 2 * len(poison)])) / len(poison)
            write_text(path, Measured(recall=recall, answer=answer, **cost._asdict()).model_dump_json())
        each = Measured.model_validate_json(path.read_bytes())
        line[name] = _cell(each, plan.timed)
        groups.append(each.answer)
    return line | {GROUPS: next(filter(None, groups), "")}


def run_traces(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    """Writes each case's checkpoint and results, and table.md, and returns the table."""
    plan = read_plan(Plan, path)
    lines = map_in_workers(partial(measure_case, plan), list(cases_of(plan)), workers, progress, "files")
    headings = sorted(dict.fromkeys(name for line in lines for name in line), key=GROUPS.__eq__)
    table = markdown_table(
        headings, (markdown_row(*(line.get(name, "") for name in headings)) for line in lines)
    )
    write_text(plan.out / "table.md", table)
    return table


if __name__ == "__main__":
    run_script(__doc__, run_traces)
