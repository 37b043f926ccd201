"""The entry point: settings in, one public function, a summary out."""

import sys

import poison_jax
from poison_jax.cli.flags import COMMANDS, parse
from poison_jax.cli.huge_pages import use_huge_pages
from poison_jax.config import Common, load_settings
from poison_jax.errors import PoisonJaxError


def _run(command: str, config: Common) -> None:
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
    try:
        command, path, overrides = parse(arguments)
        config = load_settings(COMMANDS[command].settings, path, **overrides)
        if arguments is None:
            use_huge_pages()
        _run(command, config)
    except (PoisonJaxError, OSError) as error:
        print("poison-jax: error:", *str(error).split(), file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        print(
            "poison-jax: stopped; the same command reuses every model that finished",
            file=sys.stderr,
        )
        return 130
    return 0
