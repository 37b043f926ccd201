"""Runs every experiment of both papers at their own scale: python -m launch.papers [--dry-run]

Run it again to resume. launch/README.md lists the data that it needs.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from launch import cbow_comparison, defenses, sweep
from launch.script import plain_errors, read_plan
from poison_jax import InputError, load_config, run_audit, write_report
from poison_jax.config.base import Settings
from poison_jax.config.loading import merged, read_yaml
from poison_jax.report.verdict import verdict
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import write_text
from poison_jax.runtime.terminal import watching

PLANS = Path("configs/paper")


class Experiment(NamedTuple):
    plan: str
    run: Callable[..., str]
    settings: Callable[[Path], Sequence[Settings]]
    """Everything that names a file which the experiment reads."""


def _audit(path: Path, progress: Progress) -> str:
    result = run_audit(load_config(path), progress)
    write_report(result)
    return verdict(result)


def _sweep(plan: str) -> Experiment:
    return Experiment(plan, sweep.run_sweep, lambda path: [job.config for job in sweep.read_jobs(path)])


EXPERIMENTS = {
    "sentiment": _sweep("sentiment-sweep.yaml"),
    "lm": _sweep("lm-sweep.yaml"),
    "translation": _sweep("translation-sweep.yaml"),
    "early-stopping": Experiment("james-bond.yaml", _audit, lambda path: [load_config(path)]),
    "defenses": Experiment(
        "defenses.yaml",
        defenses.run_comparison,
        lambda path: [job.config for job in defenses.read_jobs(path)],
    ),
    "cbow": Experiment(
        "cbow-comparison.yaml",
        cbow_comparison.run_comparison,
        lambda path: [read_plan(cbow_comparison.Plan, path)],
    ),
}


def _files(values: Mapping[str, Any]) -> Iterator[Path]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _files(value)
        elif (isinstance(value, Path) and name != "out") or (
            name == "train" and not value.startswith("tfds:")
        ):
            yield Path(value)


def run_papers(
    only: Sequence[str], out: Path, overrides: Path | None, dry_run: bool, progress: Progress = silent
) -> Iterator[str]:
    """What each experiment lacks; then, if none lacks anything, each one's results."""
    changes = read_yaml(overrides) if overrides else {}
    if wrong := [
        name for name, own in changes.items() if name not in EXPERIMENTS or not isinstance(own, dict)
    ]:
        raise InputError(
            f"{overrides}: {wrong[0]!r} must be one of {', '.join(EXPERIMENTS)}, with its settings"
        )
    plans, lacking = {name: out / "plans" / f"{name}.yaml" for name in only or EXPERIMENTS}, False
    for name, path in plans.items():
        shipped = read_yaml(PLANS / EXPERIMENTS[name].plan) | {"out": str(out / name)}
        write_text(path, yaml.safe_dump(merged(shipped, changes.get(name, {}))))
        named = {file for each in EXPERIMENTS[name].settings(path) for file in _files(each.model_dump())}
        missing = sorted(str(file) for file in named if not file.exists())
        lacking |= bool(missing)
        yield f"{name}: {path}; " + (f"lacks {', '.join(missing)}" if missing else "has its files")
    if dry_run:
        return
    if lacking:
        raise InputError(
            "nothing was run; bring those files, name yours in --overrides, or choose with --only"
        )
    for name, path in plans.items():
        yield f"\n{name}\n{EXPERIMENTS[name].run(path, progress=progress)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(EXPERIMENTS), default=[])
    parser.add_argument("--out", type=Path, default=Path("runs/papers"))
    parser.add_argument(
        "--overrides", type=Path, metavar="FILE", help="YAML: changes to each experiment's plan"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="write the plans, and say which files are missing"
    )
    flags = parser.parse_args()
    with plain_errors(), watching() as progress:
        for report in run_papers(**vars(flags), progress=progress):
            print(report, flush=True)


if __name__ == "__main__":
    main()
