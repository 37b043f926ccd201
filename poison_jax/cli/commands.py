"""Each command: settings in, one public function, a summary out."""

import argparse
from pathlib import Path
from typing import Any

import poison_jax
from poison_jax import cbow
from poison_jax.config.base import Settings
from poison_jax.config.runs import ScanConfig
from poison_jax.runtime.errors import InputError, PoisonJaxError

FOUND = 3

# JAX loads only inside these functions, so that --help and a bad flag answer at once.


def train_vectors(config: cbow.CbowConfig) -> None:
    result = cbow.train_vectors(config)
    print(f"Wrote {result.vocabulary:,} vectors to {config.out}")
    if result.examples:
        print(f"Wrote {result.examples.found:,} examples to {config.examples.export}")


def run(flags: argparse.Namespace, config: Settings) -> int:
    """Gives the exit status."""
    from poison_jax.report.summary import print_summary

    gate = getattr(flags, "fail_on_finding", False)
    if gate and isinstance(config, ScanConfig) and not config.decides:
        raise InputError(
            "--fail-on-finding could never fail: findings need a pretrained --model, and no --model-free"
        )
    result = getattr(poison_jax, f"run_{flags.command}")(config)
    if flags.command != "craft":
        poison_jax.write_report(result)
    print_summary(result)
    _share(flags, result)
    if gate and flags.command == "scan" and result.fewest_rows is None:
        raise PoisonJaxError("the scan could not decide, so --fail-on-finding cannot pass the file")
    return FOUND if gate and (result.findings if flags.command == "scan" else result.vulnerable) else 0


def _share(flags: argparse.Namespace, result: Any) -> None:
    if getattr(flags, "shareable", False):
        if result.command == "craft":
            raise InputError("a run of craft holds nothing but poison, so it has no shareable report")
        if not getattr(result, "finished", True):
            raise InputError("this run has not finished, so it has no shareable report")
        print(f"Wrote {poison_jax.write_report(result, shareable=True)}")


def report(flags: argparse.Namespace) -> None:
    from poison_jax.report.summary import print_summary

    folder: Path = flags.folder.expanduser()
    result = poison_jax.load_result(folder)
    print_summary(result)
    if (
        result.command != "craft"
        and getattr(result, "finished", True)
        and not (folder / "report.html").exists()
    ):
        poison_jax.write_report(result)
    _share(flags, result)
