"""The tools that this one is compared with run in environments of their own, each made on first use."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from poison_jax import PoisonJaxError

TOOLS = Path(__file__).parents[1] / ".tools"
"""Where `make` keeps uv."""


class Peer(NamedTuple):
    requirements: tuple[str, ...]
    python: str = "3.14"


PEERS = {
    "gensim": Peer(("gensim==4.4.0",), ">=3.11,<3.14"),  # it does not build on 3.14
    "kronfluence": Peer(("kronfluence==1.0.1", "transformers")),
    "bergson": Peer(("bergson==2.5.1",)),
}


def _install(name: str, folder: Path, python: Path) -> None:
    peer, uv = PEERS[name], shutil.which("uv", path=TOOLS / "bin") or shutil.which("uv")
    if uv is None:
        raise PoisonJaxError(f"{name}'s environment is made with uv; run make install, or pip install uv")
    # Compiled now, so that the first timed run does not pay for it.
    for step in (
        ["venv", "--clear", "--no-project", f"--python={peer.python}", str(folder)],
        ["pip", "install", "--compile-bytecode", f"--python={python}", *peer.requirements],
    ):
        done = subprocess.run(
            [uv, "--quiet", *step], cwd=folder.anchor, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise PoisonJaxError(
                f"cannot install {peer.requirements[0]} on Python {peer.python}: {done.stderr.strip()}"
            )


def peer_python(name: str) -> Path:
    """An interpreter that has this peer, and nothing of this project's."""
    folder = TOOLS / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    finished = folder / PEERS[name].requirements[0]
    with FileLock(TOOLS / f"{name}.lock"):
        if not (finished.exists() and python.exists()):
            _install(name, folder, python)
            finished.touch()
    return python
