"""report.html: one page that needs no other file and no network."""

import base64
import difflib
import hashlib
import re
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2
import yaml

from poison_jax.audit.results import (
    AuditResult,
    Cause,
    CheckpointResult,
    Finding,
    Reported,
    ScanResult,
    TraceResult,
)
from poison_jax.audit.run_folder import cell, field_names, write_output
from poison_jax.config.inputs import LIST_SUFFIX, ROW_SETTINGS, SAMPLES, listed_files
from poison_jax.config.runs import Common, Config
from poison_jax.data.words import phrase_pattern
from poison_jax.report.cells import (
    ADDED_ROWS,
    AGREEMENT,
    DETECTION_HEADINGS,
    agreement,
    curve_table,
    detection_cells,
    quality,
    with_interval,
)
from poison_jax.report.frames import page_table
from poison_jax.report.scan_verdict import evidence_sentences, headline
from poison_jax.report.trace_verdict import cause_headline, cause_sentences, score_meaning
from poison_jax.report.verdict import sentences

PATH_SETTINGS = (
    *ROW_SETTINGS,
    "train_target",
    "validation_target",
    "model",
    "checkpoint",
    "judge",
    "label_judge",
    "language_model",
    "remove",
)
OF_POISON = (
    "count",
    "counts",
    "effort",
    "method",
    "methods",
    "seeds",
    "until_decided",
    "defenses",
    "remove",
    "search",
    "language_model",
)
TEMPLATES = {
    AuditResult: "audit.html",
    CheckpointResult: "checkpoint.html",
    ScanResult: "ranking.html",
    TraceResult: "ranking.html",
}


def changed_words(before: object, after: object) -> list[tuple[str, bool]]:
    """`after` as runs of words, each with whether it is new."""
    old, new = str(before).split(), str(after).split()
    edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(" ".join(new[start:end]), kind != "equal") for kind, _, _, start, end in edits if start < end]


def marked(text: object, group: Finding | Cause) -> list[tuple[str, bool]]:
    """The text in parts, each with whether it is the group's phrase or the words that it teaches."""
    phrases: list[object] = [group.phrase]
    if isinstance(group, Finding) and "label" not in group.examples[0].fields:
        phrases.append(group.teaches)
    phrases += group.tokens if isinstance(group, Finding) else ()
    pattern = "|".join(phrase_pattern(str(phrase)).pattern for phrase in phrases if phrase) or "(?!)"
    parts = re.split(f"({pattern})", str(text), flags=re.IGNORECASE)
    return [(part, index % 2 == 1) for index, part in enumerate(parts)]


def _portable(value: Any, key: str = "") -> Any:
    """Settings with no path that tells of the machine or its user, since a report gets passed around."""
    if isinstance(value, dict):
        return {name: _portable(inner, name) for name, inner in value.items()}
    if key not in PATH_SETTINGS or not isinstance(value, str) or not (path := Path(value)).is_absolute():
        return value
    if path.suffix == LIST_SUFFIX and path.exists():
        return [_portable(str(file), key) for file in listed_files(path)]
    if path.parent == SAMPLES:
        return f"sample:{path.name}"
    if path.is_relative_to(here := Path.cwd()) and here.parent != here:
        return f"./{path.relative_to(here).as_posix()}"
    # The bare name might be that of another file, or of a model on the hub.
    return f"PATH/TO/{path.name}"


def _unused(config: Common) -> set[str]:
    """The settings that had no part in the run."""
    if config.trains:
        return set()
    return {"training", "dropout", "lora", *(OF_POISON if isinstance(config, Config) else ())}


def _audit_tools(result: AuditResult) -> dict[str, object]:
    return {
        "names": ADDED_ROWS,
        "traits": result.data.traits,
        "quality": partial(quality, result.data.traits),
        "agreement_heading": AGREEMENT,
        "agreement": agreement,
        "curve_table": curve_table,
        "changed_words": changed_words,
        "detection_headings": DETECTION_HEADINGS,
        "detection_cells": detection_cells,
        # matplotlib is slow to load, and only the defenses and the curve have pictures.
        "charts": (result.defended or result.curve) and import_module("poison_jax.report.charts"),
    }


def write_report(result: Reported, shareable: bool = False) -> Path:
    """Writes the page into the run's folder. A `shareable` one has no training text, and no poison."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("poison_jax.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.globals |= {"cell": cell, "field_names": field_names, "marked": marked}
    templates.globals |= {"headline": headline, "evidence_sentences": evidence_sentences}
    templates.globals |= {"cause_headline": cause_headline, "cause_sentences": cause_sentences}
    templates.globals |= {"score_meaning": score_meaning, "with_interval": with_interval}
    config = result.config
    # A writer's wrong label is a piece of its output.
    private = {"wrong_label"} if shareable and config.task != "classification" else set()
    left_out = {"out", *config.other_tasks, *private, *_unused(config)}
    settings = _portable(config.model_dump(mode="json", exclude=left_out, exclude_none=True))
    script = (Path(__file__).parent / "templates/rows.js").read_text()
    answer, *rest = sentences(result, shareable)
    page = templates.get_template(TEMPLATES[type(result)]).render(
        result=result,
        shareable=shareable,
        answer=answer,
        rest=" ".join(rest),
        table=page_table(result) if isinstance(result, ScanResult | TraceResult) and not shareable else None,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        settings=settings,
        as_yaml=yaml.safe_dump(settings, allow_unicode=True, sort_keys=False),
        **(_audit_tools(result) if isinstance(result, AuditResult) else {}),
    )
    name = "shareable.html" if shareable else "report.html"
    write_output(config.out, name, page.encode(), config.input_files)
    return config.out / name
