"""The entry point: settings in, one public function, a summary out."""

import io
import sys

import poison_jax
from poison_jax import cbow
from poison_jax.cli.allocator import tune_allocator
from poison_jax.cli.flags import parse, settings_of
from poison_jax.config import Settings
from poison_jax.errors import PoisonJaxError


def _train_vectors(config: cbow.CbowConfig) -> None:
    from poison_jax.cli.terminal import watching

    with watching() as progress:
        result = cbow.train_vectors(config, progress)
    print(f"Wrote {result.vocabulary:,} vectors to {config.out}")
    if result.examples:
        print(f"Wrote {result.examples.found:,} examples to {config.examples.export}")


def _run(command: str, config: Settings) -> None:
    # JAX loads only here, so that --help and a bad flag answer at once.
    from poison_jax.cli.terminal import watching
    from poison_jax.report.summary import print_summary

    with watching() as progress:
        result = getattr(poison_jax, f"run_{command}")(config, progress)
    if command != "craft":
        poison_jax.write_report(result)
    print_summary(result)


def main(arguments: list[str] | None = None) -> int:
    """Runs `arguments`, or else this process's own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        flags = parse(arguments)
        if "act" in flags:
            flags.act(flags)
            return 0
        config = settings_of(flags)
        if arguments is None:
            tune_allocator()
        if isinstance(config, cbow.CbowConfig):
            _train_vectors(config)
        else:
            _run(flags.command, config)
    except (PoisonJaxError, OSError) as error:
        print("poison-jax: error:", *str(error).split(), file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        print(
            "poison-jax: stopped; the same command reuses any model that it has stored",
            file=sys.stderr,
        )
        return 130
    return 0
