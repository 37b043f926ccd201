"""gensim does not build on Python 3.14, so it runs in an environment of its own, made on first use."""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from poison_jax import PoisonJaxError

GENSIM, PYTHON = "gensim==4.4.0", ">=3.11,<3.14"
TOOLS = Path(__file__).parents[1] / ".tools"
"""Where `make` keeps uv."""


def _install(folder: Path, python: Path) -> None:
    uv = shutil.which("uv", path=TOOLS / "bin") or shutil.which("uv")
    if uv is None:
        raise PoisonJaxError("gensim's environment is made with uv; run make install, or pip install uv")
    # Compiled now, so that gensim's first timed run does not pay for it.
    for step in (
        ["venv", "--clear", "--no-project", f"--python={PYTHON}", str(folder)],
        ["pip", "install", "--compile-bytecode", f"--python={python}", GENSIM],
    ):
        done = subprocess.run(
            [uv, "--quiet", *step], cwd=folder.anchor, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise PoisonJaxError(f"cannot install {GENSIM} on Python {PYTHON}: {done.stderr.strip()}")


def gensim_python() -> Path:
    """An interpreter that has gensim, and nothing of this project's."""
    folder = TOOLS / "gensim"
    python, finished = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), folder / GENSIM
    with FileLock(TOOLS / "gensim.lock"):
        if not (finished.exists() and python.exists()):
            _install(folder, python)
            finished.touch()
    return python
