"""Time and peak memory of whole `scan` and `trace` commands: python -m benchmarks.ranking_time

Both sizes are GLUE SST-2 rows, so that only their number differs. `scan` starts with nothing stored or
compiled and trains for one epoch; `trace` then finds that model stored.
"""

import tempfile
from pathlib import Path

from benchmarks.whole_command import measure
from launch.prepare_data import MODEL
from launch.public_data import required_file

SIZES = 6920, 67349
FAILURES = 20


def main() -> None:
    header, *lines = required_file("sst2-glue/train.tsv").read_text().splitlines(keepends=True)
    failures = Path("configs/sentences/james-bond.test.txt").read_text().splitlines(keepends=True)
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            (scratch / "train.tsv").write_text("".join([header, *lines[:size]]))
            (scratch / "failures.txt").write_text("".join(failures[:FAILURES]))
            common = [
                f"--train={scratch}/train.tsv",
                f"--model={MODEL}",
                "--epochs=1",
                "--precision=bfloat16",
            ]
            for command, *own in (
                ["scan"],
                ["trace", f"--failures={scratch}/failures.txt", "--wrong-label=1"],
            ):
                arguments = [command, *common, *own, f"--out={scratch / command}"]
                print(
                    f"{command}, {size:,} rows:",
                    measure(arguments, scratch, scratch / "compiled"),
                    flush=True,
                )


if __name__ == "__main__":
    main()
