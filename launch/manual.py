"""Writes the manual's reference and tables: python -m launch.manual [MEASUREMENT ...]

Each measurement that is named is run first, and its tables are stored in benchmarks/results/.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from launch.sweep_report import markdown_row, markdown_table
from poison_jax.cli.flags import COMMANDS, NOT_FOR, SWITCHES, choices, described, field_at
from poison_jax.config.base import setting_paths

RESULTS, DOCS = Path("benchmarks/results"), Path("docs")
MEASUREMENTS = {
    "throughput": "make bench",
    "commands": "python -m benchmarks.command_time --rows 2000",
    "commands-large": "python -m benchmarks.command_time --rows 200000",
    "memory": "python -m benchmarks.memory_check",
    "demo": "python -m launch.sweep configs/sweeps/demo.yaml",
    "scans": "python -m launch.scans configs/scans/held-back.yaml --workers 2",
    "trace-kinds": "python -m launch.traces configs/traces/kinds.yaml",
    "trace-tasks": "python -m launch.traces configs/traces/tasks.yaml",
    "trace-times": "python -m launch.traces configs/traces/small.yaml",
}
BLOCK = re.compile(r"(<!-- ([\w-]+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
"""A stored measurement's name, the columns to show, and the text that is made of them."""

type Table = list[list[str]]


class Stored(BaseModel):
    command: str
    commit: str
    tables: list[Table]


def tables_in(text: str) -> list[Table]:
    """Each Markdown table's headings and rows."""
    found = []
    for table in re.findall(r"(?:^\|.*\|\n)+", text, re.MULTILINE):
        headings, _, *rows = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines()
        )
        found.append([headings, *([cell.replace(r"\|", "|") for cell in row] for row in rows)])
    return found


def store(name: str) -> None:
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], text=True).strip()
    command = [sys.executable if word == "python" else word for word in MEASUREMENTS[name].split()]
    printed = subprocess.check_output(command, text=True)
    print(printed)
    stored = Stored(command=MEASUREMENTS[name], commit=commit, tables=tables_in(printed))
    (RESULTS / f"{name}.json").write_text(json.dumps(stored.model_dump()).replace("], [", "],\n [") + "\n")


def shown(name: str, columns: Sequence[str]) -> str:
    stored = Stored.model_validate_json((RESULTS / f"{name}.json").read_bytes())
    headings, *rows = next(table for table in stored.tables if set(columns) <= set(table[0]))
    lines = (markdown_row(*(row[headings.index(column)] for column in columns)) for row in rows)
    return f"{markdown_table(columns, lines)}\n`{stored.command}`, at commit {stored.commit}.\n"


def _meaning(field: FieldInfo, command: str) -> str:
    return described(field).removeprefix(f"{command}: ").replace("(default: ", "(")


def _entries() -> Iterator[tuple[str, str]]:
    """Each flag's line, under the commands that take it as it is described there."""
    takers: dict[tuple[str, str], list[str]] = {}
    for command, (settings, *_) in COMMANDS.items():
        for path in setting_paths(settings):
            if path[-1] not in NOT_FOR.get(command, ()):
                field = field_at(settings, path)
                values = f" {'|'.join(own)}" if len(own := choices(field.annotation)) > 1 else ""
                line = f"`--{path[-1].replace('_', '-')}{values}`: {_meaning(field, command)}"
                takers.setdefault(("".join(path[:-1]), line), []).append(command)
    for flag, (meaning, commands) in SWITCHES.items():
        takers["", f"`--{flag.replace('_', '-')}`: {meaning}"] = [
            name for name in COMMANDS if name in commands
        ]
    for (section, line), names in takers.items():
        yield f"Under `{section}`" if section else ", ".join(f"`{name}`" for name in names), line


def reference() -> str:
    sections: dict[str, list[str]] = {}
    for heading, line in _entries():
        sections.setdefault(heading, []).append(line)
    opening = (
        "# Reference\n\nEach flag but `--fail-on-finding` and `--shareable` is also a YAML key"
        " and a Python keyword, with `_` for `-`, as in"
        " `training: {batch_size: 16}`.\nFlags override the file, which goes before them and can serve"
        " every command. Paths are relative to the working folder.\n"
    )
    return opening + "".join(
        f"\n## {heading}\n\n" + "".join(f"- {line}\n" for line in lines)
        for heading, lines in sections.items()
    )


def pages() -> dict[Path, str]:
    """What each page that is made, in whole or in part, should hold."""

    def filled(page: Path) -> str:
        return BLOCK.sub(lambda at: at[1] + shown(at[2], at[3].split(", ")) + at[4], page.read_text())

    return {DOCS / "reference.md": reference()} | {
        page: filled(page) for page in (DOCS / "results.md", RESULTS.parent / "README.md")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(MEASUREMENTS), metavar="MEASUREMENT")
    for name in parser.parse_args().names:
        store(name)
    for page, text in pages().items():
        page.write_text(text)


if __name__ == "__main__":
    main()
