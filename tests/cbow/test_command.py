import csv
import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from poison_jax.cli.main import main
from poison_jax.runtime import hardware


def train(corpus, out, *flags):
    return main(["cbow", "train", f"--corpus={corpus}", f"--out={out}", "--width=8", "--window=2", *flags])


@pytest.fixture(scope="module")
def vectors(corpus_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("vectors") / "new" / "vectors.txt"
    assert train(corpus_file, out, f"--export={out.parent}/examples.tsv") == 0
    return out


def test_evaluate_prints_one_object(vectors, tmp_path, capsys):
    words = [line.split()[0] for line in vectors.read_text().splitlines()[1:]]
    (tmp_path / "oracle").write_text("".join(f'{w}\t{{"{w[:4]}": 1}}\n' for w in [*words, "absent"]))
    capsys.readouterr()
    assert main(["cbow", "evaluate", str(vectors), f"--oracle={tmp_path}/oracle", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["words"] == 60 and scores["qvec"] > 2.5 and scores["qvec_cca"] > 0.95


def test_an_oracle_with_no_shared_word_is_an_error(vectors, tmp_path, capsys):
    (tmp_path / "oracle").write_text('absent\t{"x": 1}\n')
    assert main(["cbow", "evaluate", str(vectors), f"--oracle={tmp_path}/oracle"]) == 2
    assert "share 0 words" in capsys.readouterr().err


def test_neighbours_and_the_picture(vectors, tmp_path, capsys):
    assert main(["cbow", "neighbours", str(vectors), "bird3", "--count=4"]) == 0
    assert capsys.readouterr().out.count("bird") == 5
    assert main(["cbow", "plot", str(vectors), f"--out={tmp_path}/words.svg"]) == 0
    assert "bird3" in (tmp_path / "words.svg").read_text()


def test_examples_are_exported_as_the_papers_table(vectors):
    rows = list(csv.DictReader((vectors.parent / "examples.tsv").read_text().splitlines(), delimiter="\t"))
    assert (
        len(rows) == json.loads((vectors.parent / "vectors.txt.json").read_text())["examples"]["found"] == 128
    )
    for row in rows:
        left, _, gap, *_ = row["original context"].split()
        assert gap == "___" and left[:4] == row["correct label"][:4]


def test_only_the_same_run_may_write_a_file_again(vectors, corpus_file, capsys):
    before = vectors.read_bytes(), corpus_file.read_bytes()
    assert train(corpus_file, vectors, "--seed=1") == train(corpus_file, corpus_file) == 2
    assert "left as it is" in capsys.readouterr().err
    assert train(corpus_file, vectors, f"--export={vectors.parent}/examples.tsv") == 0
    assert (vectors.read_bytes(), corpus_file.read_bytes()) == before


@pytest.mark.parametrize("name", ["v.txt", "v.txt.json", "e.tsv"])
def test_a_rerun_keeps_a_changed_file(corpus_file, tmp_path, capsys, name):
    run = corpus_file, tmp_path / "v.txt", f"--export={tmp_path}/e.tsv"
    assert train(*run) == 0
    changed = (tmp_path / name).read_text() + "\n"
    (tmp_path / name).write_text(changed)
    assert train(*run) == 2
    assert "was changed" in capsys.readouterr().err and (tmp_path / name).read_text() == changed


def test_links_and_pipes_stay(corpus_file, tmp_path):
    (tmp_path / "link").symlink_to("real")
    os.mkfifo(tmp_path / "pipe")
    assert [train(corpus_file, tmp_path / name) for name in ("link", "link", "pipe")] == [0, 0, 2]
    assert (tmp_path / "link").is_symlink() and (tmp_path / "pipe").is_fifo()
    assert (tmp_path / "real").read_text().startswith("60 8\n")


def test_all_that_comes_of_a_private_corpus_is_private(corpus_file, tmp_path):
    corpus, out = Path(shutil.copy(corpus_file, tmp_path)), tmp_path / "v.txt"
    corpus.chmod(0o600)
    assert train(corpus, out, f"--export={tmp_path}/e.tsv") == 0
    assert main(["cbow", "plot", str(out), f"--out={tmp_path}/p.svg", "--count=5"]) == 0
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    assert str(tmp_path) not in (tmp_path / "v.txt.json").read_text()


def test_vectors_stored_without_hashes_are_never_lost(corpus_file, tmp_path):
    out = tmp_path / "v.txt"
    assert train(corpus_file, out) == 0
    first = out.read_text()
    for stored, status in (first, 0), (first.replace("bird", "fowl"), 2):
        (tmp_path / ".v.txt.written").unlink()
        out.write_text(stored)
        assert train(corpus_file, out) == status and out.read_text() == stored


def test_the_readers_take_an_encoding_and_say_what_they_took(tmp_path, capsys):
    (tmp_path / "v").write_bytes("café 1 0\nb 1 1\nc 0 1\nd -1 0\n".encode("cp850"))
    (tmp_path / "r").write_bytes("café b 3\ncafé c 2\ncafé d 1\n".encode("cp850"))
    assert main(["cbow", "evaluate", f"{tmp_path}/v", f"--similarity={tmp_path}/r", "--encoding=cp850"]) == 0
    assert main(["cbow", "neighbours", f"{tmp_path}/v", "café", "--encoding=cp850"]) == 0
    out, err = capsys.readouterr()
    assert "Spearman 1.000 on 3 of 3" in out and "café: b 0.71" in out
    assert err.count("4 words at width 2") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out=."], "is a folder"),
        (["--fold=once", "--fold-after=99999"], "lower --fold-after"),
        (["--batch-size=1000000000"], "batch_size"),
        (["--batch-size=1000000"], "longer than the whole corpus"),
        (["--steps=1000000000000"], "steps"),
        (["--epochs=10000000"], "lower --epochs"),
        (["--count=1000000000"], "count"),
        (["--steps=1000000", "--fold=afresh", "--fold-after=1"], "raise --fold-after"),
        (["--batch-size=16384", "--width=4096"], "GB of memory, and there are 1.0; lower --batch-size"),
        (["--encoding=runes"], "not a text encoding"),
    ],
)
def test_settings_that_cannot_work_are_refused(corpus_file, tmp_path, capsys, monkeypatch, flags, message):
    monkeypatch.setattr(hardware, "total_memory", lambda: 10**9)
    assert train(corpus_file, tmp_path / "v.txt", *flags) == 2
    assert message in capsys.readouterr().err
