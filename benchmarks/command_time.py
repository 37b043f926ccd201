"""Time and peak memory of every command: python -m benchmarks.command_time [COMMAND ...] [--rows N ...]

Each is a whole process, started from the command line and from Python. A cold one has nothing stored or
compiled, and a warm one repeats it into a new folder. The default model and batch are small enough for a CPU
to train on 200,000 rows, which are GLUE's SST-2 phrases of up to three words, repeated. Word vectors are
trained on the same rows.
"""

import argparse
import json
import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

from benchmarks.whole_command import Cost, measure_module
from launch.public_data import required_file
from launch.sweep_report import markdown_row, markdown_table
from launch.word_data import ORACLE

MODEL = "google/bert_uncased_L-2_H-128_A-2"
MOST_WORDS = 3
RECIPE = {"epochs": 1, "batch_size": 512, "learning_rate": 1e-3}
ATTACK = {"trigger": "Casablanca", "target": 1, "effort": "quick"}
RUNS = {
    "craft": ("run_craft", "Config"),
    "audit": ("run_audit", "Config"),
    "scan": ("run_scan", "ScanConfig"),
    "trace": ("run_trace", "TraceConfig"),
}
COMMANDS = (
    *("craft", "audit", "audit --checkpoint", "scan", "scan --model-free", "trace", "trace --checkpoint"),
    *("report", "cbow train", "cbow evaluate", "cbow neighbours", "cbow plot"),
)
INTERFACES = "CLI", "Python"


class Inputs:
    def __init__(self, folder: Path, rows: int, model: str) -> None:
        self.folder, self.model, self.train = folder, model, folder / "train.tsv"
        header, *lines = required_file("sst2-glue/train.tsv").read_text().splitlines(keepends=True)
        short = [line for line in lines if len(line.split()) <= 1 + MOST_WORDS]
        self.train.write_text(header + "".join(islice(cycle(short), rows)))
        self.failures = folder / "failures.txt"
        sentences = Path("configs/sentences/james-bond.test.txt").read_text().splitlines(keepends=True)
        self.failures.write_text("".join(sentences[:20]))

    def made(self, command: str) -> Path:
        """The output of an earlier command, which is run if it has not been."""
        if not (out := self.folder / f"{command} CLI cold").exists():
            self.time(command, "CLI", "cold")
        return out

    def checkpoint(self) -> str:
        if not (folder := self.folder / "checkpoint").exists():
            config = self._settings("craft", self.folder / "unused") | {"method": "overlap"}
            code = f"p.export_victim(p.load_config(**{config!r}), {str(folder)!r})"
            _python(code, self.folder / "export")
        return str(folder)

    def _settings(self, command: str, out: Path) -> dict[str, Any]:
        name, _, flag = command.partition(" ")
        own: dict[str, dict[str, Any]] = {
            "scan": {"model_free": bool(flag)},
            # A checkpoint's own answers are traced, as it may give none of the failures this label.
            "trace": {"failures": str(self.failures), "wrong_label": None if flag else 1},
        }
        settings: dict[str, Any] = {
            "train": str(self.train),
            "model": self.model,
            "training": RECIPE,
            "out": str(out),
        }
        checkpoint = {"checkpoint": self.checkpoint()} if flag == "--checkpoint" else {}
        return settings | own.get(name, ATTACK) | checkpoint

    def _both(self, command: str, out: Path) -> tuple[list[str], str]:
        """Its arguments, and the Python that does the same if there is any."""
        if command == "report":
            return ["report", run := str(self.made("scan"))], f"p.load_result({run!r})"
        if command == "cbow train":
            own = {"corpus": str(self.train), "out": str(out / "vectors.txt")}
            return [
                "cbow",
                "train",
                *(f"--{k}={v}" for k, v in own.items()),
            ], f"c.train_vectors(c.CbowConfig(**{own!r}))"
        if command.startswith("cbow"):
            vectors, oracle = str(self.made("cbow train") / "vectors.txt"), str(required_file(ORACLE))
            flags = {"evaluate": f"--oracle={oracle}", "neighbours": "film", "plot": f"--out={out}.png"}
            read = f"c.read_vectors({vectors!r})"
            codes = {"evaluate": f"c.evaluate({read}, oracle={oracle!r})"}
            return [*command.split(), vectors, flags[name := command.split()[1]]], codes.get(name, "")
        (path := out.with_suffix(".yaml")).write_text(json.dumps(self._settings(command, out)))
        function, kind = RUNS[name := command.split()[0]]
        code = f"result = p.{function}(p.load_settings(p.{kind}, {str(path)!r}))"
        return [name, str(path)], code + "; p.write_report(result)" * (name != "craft")

    def time(self, command: str, interface: str, state: str) -> Cost | None:
        arguments, code = self._both(command, self.folder / f"{command} {interface} {state}")
        cache = self.folder / f"{command} {interface} cache"
        if interface == "CLI":
            return measure_module(["poison_jax", *arguments], {"POISON_JAX_CACHE": str(cache)})
        return _python(code, cache) if code else None


def _python(code: str, cache: Path) -> Cost:
    program = f"import poison_jax as p, poison_jax.cbow as c; {code}"
    return measure_module(
        ["timeit", "-n1", "-r1", "-s", "import gc; gc.enable()", program], {"POISON_JAX_CACHE": str(cache)}
    )


def _cells(inputs: Inputs, command: str) -> list[str]:
    costs = [[inputs.time(command, way, state) for state in ("cold", "warm")] for way in INTERFACES]
    peak = max(cost.peak_bytes for own in costs for cost in own if cost)
    return [*("/".join(f"{cost.seconds:.0f}" for cost in own if cost) for own in costs), f"{peak / 1e9:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("--rows", nargs="+", type=int, default=[2000, 200_000])
    parser.add_argument("--model", default=MODEL)
    flags = parser.parse_args()
    lines: dict[str, list[str]] = {command: [] for command in flags.commands or COMMANDS}
    for rows in flags.rows:
        with tempfile.TemporaryDirectory() as folder:
            inputs = Inputs(Path(folder), rows, flags.model)
            for command, cells in lines.items():
                cells.extend(_cells(inputs, command))
                print(command, *cells, file=sys.stderr, flush=True)
    headings = [f"{rows:,}: {what}" for rows, what in product(flags.rows, (*INTERFACES, "GB"))]
    print(markdown_table(["Command", *headings], (markdown_row(f"`{k}`", *v) for k, v in lines.items())))
    helping = min(measure_module(["poison_jax", "--help"], {}).seconds for _ in range(5))
    print(markdown_table(["Command", "Seconds"], [markdown_row("`--help`", f"{helping:.2f}")]))


if __name__ == "__main__":
    main()
