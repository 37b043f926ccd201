"""Runs a command on this machine's GPUs: python -m launch.gpu audit ...

JAX falls back to the CPU when it cannot use a GPU; this stops instead. `python -m launch.gpu check` runs the
tests and the benchmark, with no network.
"""

import os
import subprocess
import sys

ON_GPU = {"JAX_PLATFORMS": "cuda,cpu", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
PROBE = "import jax; print(*(device.device_kind for device in jax.devices('gpu')), sep=', ')"
CHECK = [["-m", "pytest", "-m", "not downloads"], ["-m", "benchmarks.throughput", "--random-weights"]]


def main(arguments: list[str]) -> int:
    if arguments in ([], ["-h"], ["--help"]):
        print(__doc__)
        return 0
    environment = os.environ | ON_GPU
    if subprocess.call([sys.executable, "-c", PROBE], env=environment, stderr=subprocess.DEVNULL):
        raise SystemExit("error: JAX finds no GPU; check nvidia-smi, and pip install '.[cuda]'")
    if arguments != ["check"]:
        return subprocess.call([sys.executable, "-m", "poison_jax", *arguments], env=environment)
    offline = environment | {"HF_HUB_OFFLINE": "1"}
    return max(abs(subprocess.call([sys.executable, *step], env=offline)) for step in CHECK)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
