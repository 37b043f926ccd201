"""Runs an audit or craft on a TPU VM of yours: python -m launch.tpu --name VM --zone ZONE audit ...

It copies the checkout, and whatever --copy names, to every worker; installs it; runs the command on all
workers; and fetches the run folder. It needs gcloud, and neither creates nor deletes the VM.
"""

import argparse
import re
import shlex
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from launch.script import plain_errors
from poison_jax import InputError, PoisonJaxError
from poison_jax.cli.flags import parse, settings_of

CHECKOUT = ["poison_jax", "launch", "configs", "pyproject.toml", "README.md", ".python-version"]
REMOTE, ARCHIVE = "poison-jax", "poison-jax.tar"


def _inside(path: Path) -> Path:
    if path.is_absolute() or ".." in path.parts:
        raise InputError(f"{path} must be a relative path inside this folder, to mean the same on the VM")
    return path


def steps(name: str, zone: str, archive: Path, command: Sequence[str], out: Path) -> list[list[str]]:
    def gcloud(verb: str, worker: str, *arguments: str) -> list[str]:
        return [
            "gcloud",
            "compute",
            "tpus",
            "tpu-vm",
            verb,
            *arguments,
            f"--zone={zone}",
            f"--worker={worker}",
        ]

    # uv fetches the Python that .python-version names, unless the VM has it.
    script = [
        f"mkdir -p {REMOTE} && tar -xf {ARCHIVE} -C {REMOTE} && cd {REMOTE}",
        "python3 -m pip install --quiet --user uv",
        "python3 -m uv venv --seed --clear",
        ".venv/bin/pip install --quiet '.[tpu]'",
        shlex.join([".venv/bin/python", "-m", "launch.hosts", "--all-write", *command]),
    ]
    return [
        gcloud("scp", "all", str(archive), f"{name}:{ARCHIVE}"),
        gcloud("ssh", "all", name, f"--command={' && '.join(script)}"),
        gcloud("scp", "0", "--recurse", f"{name}:{REMOTE}/{out}", f"./{out.parent}"),
    ]


def launch(name: str, zone: str, copy: Sequence[Path], dry_run: bool, command: list[str]) -> None:
    out = _inside(Path(settings_of(parse(command)).model_dump()["out"]))
    if not re.fullmatch(r"[\w./-]+", str(out)):
        raise InputError("scp passes --out to a shell, so keep it to letters, digits and . / _ -")
    if out.exists():
        raise InputError(f"{out} exists, and was left as it is; choose a new --out")
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, ARCHIVE)
        with tarfile.open(archive, "w", dereference=True) as packed:
            for path in [*map(Path, CHECKOUT), *map(_inside, copy)]:
                packed.add(path)
        for step in steps(name, zone, archive, command, out):
            print(shlex.join(step), flush=True)
            if not dry_run:
                out.parent.mkdir(parents=True, exist_ok=True)
                if subprocess.call(step):
                    raise PoisonJaxError("that step failed")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", required=True, help="of the TPU VM")
    parser.add_argument("--zone", required=True)
    parser.add_argument(
        "--copy", type=Path, action="append", default=[], help="a data file or folder to take"
    )
    parser.add_argument("--dry-run", action="store_true", help="only print the gcloud commands")
    parser.add_argument("command", choices=["audit", "craft"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    flags = parser.parse_args(arguments)
    with plain_errors():
        launch(flags.name, flags.zone, flags.copy, flags.dry_run, [flags.command, *flags.arguments])


if __name__ == "__main__":
    main()
