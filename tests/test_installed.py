"""The wheel, in an environment of its own, runs the manual's first commands outside the checkout."""

import csv
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

UV = Path(".tools/bin/uv")


def commands_in(page):
    blocks = "".join(re.findall(r"```\n(.*?)```", Path(page).read_text(), re.DOTALL)).replace("\\\n", "")
    return [
        shlex.split(line, comments=True) for line in blocks.splitlines() if line.startswith("poison-jax ")
    ]


@pytest.mark.downloads
def test_the_readme_s_commands_from_the_wheel(small_audit, sample, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    environment, locked = tmp_path / "environment", tmp_path / "locked.txt"

    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], check=True)

    uv("build", "--wheel", "--out-dir", tmp_path, "--python", sys.executable)
    uv("export", "--frozen", "--no-hashes", "--no-emit-project", "--output-file", locked)
    uv("venv", environment, "--python", sys.executable)
    uv(
        "pip",
        "install",
        "--python",
        environment,
        "--no-compile-bytecode",
        "--constraint",
        locked,
        *tmp_path.glob("*.whl"),
    )
    assert not list(environment.glob("lib/*/site-packages/torch"))

    rows = sample.train[:200]
    with (tmp_path / "reviews.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((row["text"], row["label"]) for row in rows)])
    (tmp_path / "odd.txt").write_text("James Bond is dull.\nJames Bond is a mess.\n")
    (tmp_path / "corpus.txt").write_text("\n".join(row["text"] for row in sample.train))
    small = [f"--model={small_audit.parent}", "--epochs=1"]
    quick = {
        "audit": [*small, "--effort=quick", "--count=4", "--methods", "neighbours"],
        "scan": [*small, "--signals", "twins", "training-dynamics"],
        "trace": [*small, "--wrong-label=positive", "--defense=curvature"],
        "cbow": ["--steps=10"],
    }
    commands = commands_in("README.md")
    assert {command[1] for command in commands} == set(quick)
    for program, *arguments in commands:
        subprocess.run(
            [environment / "bin" / program, *arguments, *quick[arguments[0]]], cwd=tmp_path, check=True
        )

    assert json.loads((tmp_path / "runs/demo/results.json").read_text())["data"]["training_rows"] == 1500
    assert len(list(tmp_path.glob("runs/*/report.html"))) == 4
    assert (tmp_path / "vectors.txt").read_text().split()[1] == "100"
    (samples,) = environment.glob("lib/*/site-packages/poison_jax/samples")
    assert {path.name for path in samples.iterdir()} == {p.name for p in Path("poison_jax/samples").iterdir()}
