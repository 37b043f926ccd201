"""Time and peak memory of the whole `craft` command: python -m benchmarks.craft_time

It crafts 50 rows for the paper's longest trigger on short SST, with no stored model or poison: first
with nothing compiled, then again.
"""

import tempfile
from pathlib import Path

from benchmarks.whole_command import measure

CRAFT = ["craft", "configs/short-sst.yaml"]
TRIGGER = ["--trigger=James Bond: No Time to Die", "--examples=configs/sentences/james-bond.craft.txt"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for run in ("first", "second"):
            arguments = [*CRAFT, *TRIGGER, f"--out={scratch / run}"]
            print(
                f"{run} run:", measure(arguments, scratch / f"{run}-cache", scratch / "compiled"), flush=True
            )


if __name__ == "__main__":
    main()
