"""What the scripts that run a YAML plan have in common."""

import argparse
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from poison_jax import InputError, PoisonJaxError
from poison_jax.config.base import Settings
from poison_jax.config.loading import explain, read_yaml
from poison_jax.runtime.terminal import watching


def slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))


def read_plan[S: Settings](kind: type[S], path: Path) -> S:
    try:
        return kind(**read_yaml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (PoisonJaxError, OSError) as error:
        raise SystemExit(f"error: {error}") from None


def run_script(
    description: str | None, run: Callable[..., str], lists: Mapping[str, str] | None = None
) -> None:
    """Prints what `run` returns. `lists` names further flags, which take any number of values."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("path", type=Path, metavar="PLAN.yaml")
    parser.add_argument("--workers", type=int, default=1, help="processes that share the cores and GPUs")
    for name, meaning in (lists or {}).items():
        parser.add_argument(f"--{name}", nargs="+", default=[], help=meaning)
    flags = parser.parse_args()
    with plain_errors(), watching() as progress:
        report = run(progress=progress, **vars(flags))
    print(report)
