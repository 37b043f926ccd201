import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from poison_jax import InputError
from poison_jax.audit import scanning
from poison_jax.config.loading import load_settings
from poison_jax.config.runs import ScanConfig
from poison_jax.data.dataset import load_dataset, read_sentences
from poison_jax.data.given import as_file, with_files
from poison_jax.data.removal import without_records
from poison_jax.data.texts import load_texts

ROWS = [{"text": f"row number {n}", "label": ["negative", "positive"][n % 2]} for n in range(8)]
CSV = ["text,label\n", *(f"{row['text']},{row['label']}\n" for row in ROWS)]
JSONL = [json.dumps(row) + "\n" for row in ROWS]


@pytest.fixture
def pipe():
    reader, writer = os.pipe()

    def fill(lines):
        os.write(writer, "".join(lines).encode())
        os.close(writer)
        return f"/dev/fd/{reader}"

    yield fill
    os.close(reader)


@pytest.mark.parametrize("lines", [CSV, JSONL])
def test_a_pipe_is_read_once_and_copied(pipe, lines):
    data = load_dataset(pipe(lines), hold_out=False)
    assert data.train == ROWS
    assert list(without_records(data.table, [7]).values()) == ["".join(lines[:-1]).encode()]


@pytest.mark.parametrize("lines", [CSV, JSONL])
def test_a_language_model_does_not_learn_the_syntax_of_a_piped_table(pipe, lines):
    assert load_texts(pipe(lines), hold_out=False).train == [{"text": row["text"]} for row in ROWS]


def test_a_list_of_files_is_their_rows(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.csv", "".join(CSV[:4])).chmod(0o600)
    write("b.tsv", "Label\tText\n" + "".join(f"{row['label']}\t{row['text']}\n" for row in ROWS[3:]))
    config = load_settings(ScanConfig, write("run.yaml", "train: [a.csv, b.tsv]"), model="m", out="out")
    files = [tmp_path / "a.csv", tmp_path / "b.tsv"]
    assert config.input_files == files and load_settings(ScanConfig, **config.model_dump()) == config
    config = with_files(config)
    assert config.input_files == files
    data = load_dataset(config.train, hold_out=False)
    assert (data.train, data.table.where(3)) == (ROWS, f"{tmp_path / 'b.tsv'}, line 2")
    assert Path(config.train).stat().st_mode & 0o077 == 0
    kept = without_records(data.table, [0])
    assert kept == {"a.csv": "".join(CSV[:1] + CSV[2:4]).encode(), "b.tsv": Path("b.tsv").read_bytes()}

    write("c.csv", "review,label\nfine,positive\n")
    for files, message in [
        (["a.csv", "c.csv"], "c.csv has the columns review, label"),
        (["a.csv", "my typo.cvs"], "no such file"),
        (["x.csv", "y.csv"], "no such file"),
        ([Path("a.csv"), "a.csv"], "lists a.csv twice"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(as_file("train", files))


def test_a_list_of_sentences_is_no_list_of_files():
    sentences = ["please open report.csv", "x" * 5000]
    assert read_sentences(Path(as_file("failures", sentences))) == [{"text": text} for text in sentences]


def test_rows_left_out_shift_neither_the_ranking_nor_the_copy(pipe, tiny_folder, tmp_path, monkeypatch):
    long = {"text": "very " * 200 + "long", "label": "positive"}
    answered = zip([*ROWS, long], ["reject", "accept", "ignore", *["accept"] * 6], strict=True)
    lines = [json.dumps({**row, "answer": answer}) + "\n" for row, answer in answered]
    monkeypatch.setattr(
        scanning, "scan", lambda evidence, *_: np.array([float(row == ROWS[4]) for row in evidence.rows])
    )
    monkeypatch.setattr(scanning, "reasons", lambda _, rows, **how: [""] * len(rows))
    monkeypatch.setattr(scanning.Inspection, "announce", lambda *_, **__: None)
    monkeypatch.setattr(scanning, "can_decide", lambda _: True)
    monkeypatch.setattr(scanning, "findings", lambda _: [])
    settings = {"model": str(tiny_folder), "out": tmp_path, "remove": 1, "signals": ["twins"]}
    result = scanning.run_scan(ScanConfig(train=pipe(lines), **settings))
    with (tmp_path / "ranking.csv").open() as file:
        ranked = [(int(row["row"]), row["text"]) for row in csv.DictReader(file)]
    assert ranked[0] == (5, ROWS[4]["text"])
    assert all(json.loads(lines[row - 1])["text"] == text for row, text in ranked)
    assert [path.read_text() for path in (tmp_path / "kept").iterdir()] == ["".join(lines[:4] + lines[5:])]
    assert (result.rows, result.unread.cut) == (7, 1)
