"""Time and peak memory of the whole `craft` command: python -m benchmarks.craft_time

It crafts 50 rows for the paper's longest trigger on short SST, with no stored model or poison: first
with nothing compiled, then again.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CRAFT = [sys.executable, "-m", "poison_jax", "craft", "configs/short-sst.yaml"]
TRIGGER = ["--trigger=James Bond: No Time to Die", "--examples=configs/sentences/james-bond.craft.txt"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        own_compilations = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled")}
        for run in ("first", "second"):
            start = time.perf_counter()
            environment = own_compilations | {"POISON_JAX_CACHE": str(scratch / f"{run}-cache")}
            process = subprocess.Popen([*CRAFT, *TRIGGER, f"--out={scratch / run}"], env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit("craft failed")
            # Linux counts in kilobytes, macOS in bytes.
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            print(f"{run} run: {time.perf_counter() - start:.0f} s, {peak / 1e9:.1f} GB", flush=True)


if __name__ == "__main__":
    main()
