"""Each command: settings in, one public function, a summary out."""

import argparse
from pathlib import Path

import poison_jax
from poison_jax import cbow
from poison_jax.cli.terminal import watching
from poison_jax.config.base import Settings

# JAX loads only inside these functions, so that --help and a bad flag answer at once.


def train_vectors(config: cbow.CbowConfig) -> None:
    with watching() as progress:
        result = cbow.train_vectors(config, progress)
    print(f"Wrote {result.vocabulary:,} vectors to {config.out}")
    if result.examples:
        print(f"Wrote {result.examples.found:,} examples to {config.examples.export}")


def run(command: str, config: Settings) -> None:
    from poison_jax.report.summary import print_summary

    with watching() as progress:
        result = getattr(poison_jax, f"run_{command}")(config, progress)
    if command != "craft":
        poison_jax.write_report(result)
    print_summary(result)


def report(flags: argparse.Namespace) -> None:
    from poison_jax.report.summary import print_summary

    folder: Path = flags.folder.expanduser()
    result = poison_jax.load_result(folder)
    print_summary(result)
    if result.command != "craft" and not (folder / "report.html").exists():
        poison_jax.write_report(result)
