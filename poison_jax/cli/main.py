"""The entry point, which turns a failure into one line and an exit status."""

import io
import os
import sys
from contextlib import suppress

from poison_jax.cli.interrupt import MESSAGE, STATUS, leaving_on_interrupt
from poison_jax.runtime.errors import PoisonJaxError


def _dispatch(arguments: list[str] | None) -> int:
    # Imported here, where a Ctrl-C is already handled.
    from poison_jax.cbow import CbowConfig
    from poison_jax.cli import commands
    from poison_jax.cli.flags import parse, settings_of

    flags = parse(arguments)
    from poison_jax.runtime.terminal import showing_notes

    with showing_notes():
        if "act" in flags:
            flags.act(flags)
        elif isinstance(config := settings_of(flags), CbowConfig):
            commands.train_vectors(config)
        else:
            return commands.run(flags, config)
    return 0


def _status(arguments: list[str] | None) -> int:
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except (PoisonJaxError, OSError) as error:
        with suppress(OSError):
            print("poison-jax: error:", *str(error).split(), file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    return status


def main(arguments: list[str] | None = None) -> int:
    """Runs `arguments`, or else this process's own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is not None:
        try:
            return _status(arguments)
        except KeyboardInterrupt:
            print(MESSAGE, file=sys.stderr)
            return STATUS
    with leaving_on_interrupt():
        status = _status(None)
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at exit, and report the failure a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status
