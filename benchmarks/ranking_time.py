"""Time and peak memory of whole `scan` and `trace` commands: python -m benchmarks.ranking_time [COMMAND]

Both sizes are GLUE SST-2 rows, so that only their number differs. Each command starts with nothing stored
or compiled, and trains for one epoch.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.whole_command import Cost, measure
from launch.prepare_data import MODEL
from launch.public_data import required_file

SIZES = 6920, 67349
FAILURES = 20


def time_command(command: str, size: int, scratch: Path) -> Cost:
    header, *lines = required_file("sst2-glue/train.tsv").read_text().splitlines(keepends=True)
    (scratch / "train.tsv").write_text("".join([header, *lines[:size]]))
    arguments = [f"--train={scratch}/train.tsv", f"--model={MODEL}", "--epochs=1", "--precision=bfloat16"]
    if command == "trace":
        failures = Path("configs/sentences/james-bond.test.txt").read_text().splitlines(keepends=True)
        (scratch / "failures.txt").write_text("".join(failures[:FAILURES]))
        arguments += [f"--failures={scratch}/failures.txt", "--wrong-label=1"]
    return measure([command, *arguments, f"--out={scratch}/out"], scratch, scratch / "compiled")


def main() -> None:
    for command in sys.argv[1:] or ("scan", "trace"):
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                print(f"{command}, {size:,} rows:", time_command(command, size, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
