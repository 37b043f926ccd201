"""The entry point: settings in, one public function, a summary out."""

import sys

from poison_jax.cli.flags import parse
from poison_jax.cli.huge_pages import use_huge_pages
from poison_jax.config import Config, load_config
from poison_jax.errors import PoisonJaxError


def _run(command: str, config: Config) -> None:
    # JAX loads only here, so that --help and a bad flag answer at once.
    from poison_jax import run_audit, run_craft
    from poison_jax.cli.terminal import watching
    from poison_jax.report.summary import print_audit, print_craft

    if command == "audit":
        with watching() as progress:
            audited = run_audit(config, progress)
        print_audit(audited)
    else:
        with watching() as progress:
            crafted = run_craft(config, progress)
        print_craft(crafted)


def main(arguments: list[str] | None = None) -> int:
    """Runs `arguments`, or else this process's own."""
    try:
        command, path, overrides = parse(arguments)
        config = load_config(path, **overrides)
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
