"""report.html: one page that needs no other file, no script and no network."""

import difflib
from pathlib import Path

import jinja2
import yaml

from poison_jax.audit.results import AuditResult, TraceResult
from poison_jax.report.summary import ADDED_ROWS, with_interval
from poison_jax.report.verdict import verdict
from poison_jax.storage import write_text


def changed_words(before: object, after: object) -> list[tuple[str, bool]]:
    """`after` as runs of words, each with whether it is new."""
    old, new = str(before).split(), str(after).split()
    edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(" ".join(new[start:end]), kind != "equal") for kind, _, _, start, end in edits if start < end]


def write_report(result: AuditResult | TraceResult) -> Path:
    """Writes the page into the run's folder."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("poison_jax.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    settings = result.config.model_dump(mode="json", exclude={"out"}, exclude_none=True)
    page = templates.get_template("audit.html" if result.command == "audit" else "ranking.html").render(
        result=result,
        verdict=verdict(result),
        settings=yaml.safe_dump(settings, allow_unicode=True, sort_keys=False),
        names=ADDED_ROWS,
        with_interval=with_interval,
        changed_words=changed_words,
    )
    path = result.config.out / "report.html"
    write_text(path, page)
    return path
