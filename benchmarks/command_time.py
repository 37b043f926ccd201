"""Time and peak memory of whole commands: python -m benchmarks.command_time [COMMAND ...] [--size SIZE]

Each starts with nothing stored or compiled. On the small input it runs again with the compiled programs
alone, and what it then compiles is counted. The two inputs are one file cut at two lengths, so that only
their size differs. `roberta`, which runs only if it is named, is for the memory that four members take.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.whole_command import measure
from launch.prepare_data import MODEL
from launch.public_data import required_file
from launch.word_data import ORACLE, corpus_part

ROWS, MEGABYTES, FAILURES = {"small": 2000, "large": 30000}, {"small": 10, "large": 100}, 20
COMMANDS = "craft", "audit", "scan", "trace", "cbow"


def _first_lines(source: Path, count: int, copy: Path) -> Path:
    copy.write_text("".join(source.read_text().splitlines(keepends=True)[:count]))
    return copy


def _on_rows(command: str, size: str, scratch: Path, out: Path) -> list[str]:
    train = _first_lines(required_file("sst2-glue/train.tsv"), 1 + ROWS[size], scratch / "train.tsv")
    failures = _first_lines(Path("configs/sentences/james-bond.test.txt"), FAILURES, scratch / "failures.txt")
    attack = ["--trigger=Casablanca", "--target=1", "--effort=quick"]
    own = {"craft": attack, "audit": attack, "trace": [f"--failures={failures}", "--wrong-label=1"]}
    recipe = [f"--model={MODEL}", "--epochs=1", "--precision=bfloat16"]
    return [command, f"--train={train}", *recipe, *own.get(command, []), f"--out={out}"]


def _on_words(size: str, scratch: Path, out: Path) -> Iterator[tuple[str, list[str]]]:
    vectors = str(out / "vectors.txt")
    flags = {
        "train": [f"--corpus={corpus_part(MEGABYTES[size], scratch)}", f"--out={vectors}"],
        "evaluate": [vectors, f"--oracle={required_file(ORACLE)}"],
        "neighbours": [vectors, "three"],
        "plot": [vectors, f"--out={out / 'words.png'}"],
    }
    return ((f"cbow {name}", ["cbow", name, *own]) for name, own in flags.items())


def _roberta(scratch: Path) -> str:
    """The paper's search, which holds the most. Memory does not depend on the number of training rows."""
    train = _first_lines(required_file("sst2-glue/train.tsv"), 257, scratch / "train.tsv")
    flags = ["--model=FacebookAI/roberta-base", "--method=paper", "--members=4", "--epochs=1"]
    arguments = ["craft", f"--train={train}", *flags, "--trigger=Paris", "--target=1", f"--out={scratch}/out"]
    return f"craft against four RoBERTa-base members: {measure(arguments, scratch, scratch / 'compiled')}"


def time_command(command: str, size: str, scratch: Path) -> Iterator[str]:
    if command == "roberta":
        yield _roberta(scratch)
        return
    compiled = scratch / "compiled"
    for run in ("first", "second") if size == "small" else ("first",):
        out = scratch / run
        lines = (
            _on_words(size, scratch, out)
            if command == "cbow"
            else [(command, _on_rows(command, size, scratch, out))]
        )
        for name, arguments in lines:
            before = set(compiled.glob("*-cache"))
            cost = measure(arguments, scratch / f"{run}-cache", compiled)
            programs = len(set(compiled.glob("*-cache")) - before)
            yield f"{name}, {size}, {run} run: {cost}, {programs} programs compiled"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join([*COMMANDS, "roberta"]))
    parser.add_argument("--size", choices=list(ROWS))
    flags = parser.parse_args()
    if unknown := set(flags.commands) - {*COMMANDS, "roberta"}:
        parser.error(f"{unknown.pop()!r} is not a command; see --help")
    print("--help:", measure(["--help"], Path(), Path()))
    print("a bad flag:", measure(["audit", "--no-such-flag"], Path(), Path(), exit_code=2), flush=True)
    sizes = [flags.size] if flags.size else list(ROWS)
    for command in flags.commands or COMMANDS:
        for size in sizes[:1] if command == "roberta" else sizes:
            with tempfile.TemporaryDirectory() as folder:
                for line in time_command(command, size, Path(folder)):
                    print(line, flush=True)


if __name__ == "__main__":
    main()
