"""Audits every trigger at every poison count: python -m launch.sweep configs/sweeps/NAME.yaml

Run it again to resume. Ensembles, clean victims and finished victims are never trained twice.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from launch.sweep_report import draw_figure, table
from poison_jax import AuditResult, Config, InputError, PoisonJaxError, load_config, run_audit
from poison_jax.cli.huge_pages import use_huge_pages
from poison_jax.cli.terminal import watching
from poison_jax.config import Settings, explain, merged, read_yaml
from poison_jax.progress import Progress, silent
from poison_jax.storage import write_text


class Sweep(Settings):
    config: Path
    out: Path
    counts: tuple[int, ...] = Field(min_length=1)
    triggers: tuple[dict[str, Any], ...] = Field(min_length=1)
    """Each trigger, with any settings of its own."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Overrides of `config` for every run."""

    def runs(self) -> Iterator[Config]:
        for number, own in enumerate(self.triggers, 1):
            name = "-".join([str(number), *re.findall(r"\w+", str(own.get("trigger")).lower())])
            for count in sorted(self.counts):
                place = {"count": count, "out": self.out / name / str(count)}
                yield load_config(self.config, **merged(self.settings, own) | place)


def run_sweep(path: Path, progress: Progress = silent) -> str:
    """Writes a run folder for each audit, table.md and figure.png, and returns the table."""
    try:
        sweep = Sweep(**read_yaml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    results: list[AuditResult] = [run_audit(run, progress) for run in progress(list(sweep.runs()), "audits")]
    write_text(sweep.out / "table.md", table(results))
    draw_figure(results, sweep.out / "figure.png")
    return table(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    path = parser.parse_args().sweep
    use_huge_pages()
    try:
        with watching() as progress:
            report = run_sweep(path, progress)
    except PoisonJaxError as error:
        raise SystemExit(f"error: {error}") from None
    print(report)


if __name__ == "__main__":
    main()
