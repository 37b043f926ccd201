"""The manual is short and current, and its commands run. tests/test_python_api.py runs docs/python.md."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

from launch import manual
from poison_jax.cli.flags import parse, settings_of
from poison_jax.cli.main import main

PAGES = sorted(Path("docs").glob("*.md"))
OTHERS = [Path(name) for name in ("README.md", "CHANGELOG.md", "launch/README.md", "benchmarks/README.md")]


def commands_in(*pages):
    text = "".join(Path(page).read_text() for page in pages).replace("\\\n", "")
    return [shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^poison-jax .*", text)]


def test_it_has_at_most_9000_words():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 9000


def test_its_reference_and_tables_are_what_the_settings_and_the_stored_results_give():
    for page, text in manual.pages().items():
        assert page.read_text() == text, "run python -m launch.manual"


def test_a_printed_table_is_read_back():
    printed = "Note\n" + manual.markdown_table(["a", "b"], [manual.markdown_row("x|y", "")]) + "\n{}"
    assert manual.tables_in(printed) == [[["a", "b"], ["x|y", ""]]]


@pytest.mark.parametrize("page", PAGES + OTHERS, ids=str)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in (re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)


def test_every_command_has_valid_settings():
    for flags in map(parse, commands_in(*PAGES)):
        assert "act" in flags or settings_of(flags).out


def test_the_commands_for_classifiers_and_word_vectors(tiny_folder, sample, tmp_path, monkeypatch):
    """With a tiny model. The first of audit.md and scan.md are the README's, which test_installed.py runs."""
    audit, scan = (commands_in(f"docs/{name}.md")[1:] for name in ("audit", "scan"))
    commands = [*audit, *commands_in("docs/trace.md", "docs/word-vectors.md"), *scan]
    (python,) = re.findall(r"```python\n(.*?)```", Path("docs/word-vectors.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    rows = [(row["text"], row["label"]) for row in sample.train[:200]]
    for name, lines in {
        "reviews.csv": [("text", "label"), *rows],
        "checked.csv": [("row", "text", "confirmed"), (1, rows[0][0], "x")],
    }.items():
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    Path("my-model").symlink_to(tiny_folder)
    Path("odd.txt").write_text("James Bond is dull.\nJames Bond is a mess.\n")
    Path("corpus.txt").write_text("\n".join(row["text"] for row in sample.train))
    words = ["film", "movie", "the", "is", "a", "and"]
    Path("supersenses.en").write_text(
        "".join(f"{w}\t{json.dumps({'n': i % 3})}\n" for i, w in enumerate(words))
    )
    Path("ratings.txt").write_text("".join(f"film\t{word}\t{i}\n" for i, word in enumerate(words[1:])))
    for arguments in commands:
        small = ["--model=my-model", "--epochs=1"] if "--model" in arguments else []
        # So small a model learns too little for a scan to decide.
        assert main([*arguments, *small]) == ("--fail-on-finding" in arguments), arguments
    exec(python, {})
    assert len(list(tmp_path.glob("runs/*/results.json"))) == 4
    assert Path("runs/cleaned/removed/reviews.csv").read_text().count("\n") == 2
    assert Path("words.png").exists() and Path("vectors.bin").exists()
