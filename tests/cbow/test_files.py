import gzip
import json
import logging

import numpy as np
import pandas
import pytest

from poison_jax.cbow import Vectors, write_vectors
from poison_jax.cbow.corpus import BREAK, read_corpus
from poison_jax.cbow.references import read_oracle, read_pairs
from poison_jax.cli.main import main
from poison_jax.data import files
from poison_jax.runtime.errors import InputError

PROSE = "“The café’s cat,” she said—twice.\n\nThe well-fed CAT\tsat; 3 dogs   didn't.\n"
LINES = ["the café's cat she said twice", "the well fed cat sat 3 dogs didn't"]
VECTORS = Vectors(["the", "café", '"a,b"', "#1"], np.random.default_rng(0).normal(size=(4, 3)).astype("f4"))


def lines_of(config, path, data, **settings):
    path.write_bytes(data)
    corpus = read_corpus(config.model_copy(update={"corpus": path, "min_count": 1, **settings}))
    assert corpus.counts.tolist() == np.bincount(corpus.text[corpus.text != BREAK]).tolist()
    text = " ".join("\n" if number == BREAK else corpus.words[number] for number in corpus.text)
    return [line.strip() for line in text.strip().split("\n")]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", PROSE.encode()),
        ("a.txt", PROSE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", PROSE.encode("utf-16")),
        ("a.txt", PROSE.encode("cp1252")),
        ("a.txt", PROSE.replace("é", "e\u0301").encode()),
        ("a.txt.gz", gzip.compress(PROSE.encode())),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("block", [7, 1000])
def test_prose_reads_alike_however_it_is_saved_or_cut(config, tmp_path, monkeypatch, name, data, block):
    monkeypatch.setattr(files, "SAMPLE_BYTES", 40)
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    assert lines_of(config, tmp_path / name, data) == LINES


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.tsv", "a.parquet"])
def test_a_table_gives_the_text_of_one_column(config, tmp_path, caplog, name):
    first, _, second = PROSE.splitlines()
    table, path = pandas.DataFrame({"id": [7, 8, 9], "text": [first, None, second]}), tmp_path / name
    if ".jsonl" in name:
        table.to_json(path, orient="records", lines=True)
    elif name == "a.parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, sep="\t" if name == "a.tsv" else ",", index=False)
    with caplog.at_level(logging.INFO):
        assert lines_of(config, path, path.read_bytes()) == LINES
    assert "2 rows of the column 'text'" in caplog.text


def test_a_corpus_s_column_is_never_guessed(config, tmp_path):
    data = "".join(json.dumps({"a": f"not this {line}", "b": line}) + "\n" for line in LINES).encode()
    assert lines_of(config, tmp_path / "a.jsonl", data, text_column="b") == LINES
    for name, message in ("a.jsonl", "--text-column"), ("a.txt", "holds JSON"):
        with pytest.raises(InputError, match=message):
            lines_of(config, tmp_path / name, data)


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_corpus_in_a_given_encoding(config, tmp_path, name):
    text = "café b c d e f g h i j"
    assert lines_of(config, tmp_path / name, text.encode("cp850"), encoding="cp850") == [text]


def test_verbatim_words_and_words_with_marks_stay_whole(config, tmp_path):
    assert lines_of(config, tmp_path / "a", PROSE.encode(), verbatim=True)[1].startswith(
        "The well-fed CAT sat;"
    )
    assert lines_of(config, tmp_path / "a", f"हिन्दी भाषा।\n{PROSE}".encode())[0] == "हिन्दी भाषा"


def test_rare_words_are_left_out(config, tmp_path):
    text = b"a b c d e rare f g h i j\na b c d e f g h i j"
    assert lines_of(config, tmp_path / "a", text, min_count=2) == ["a b c d e f g h i j"] * 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has no words"),
        (b" \n...\n", "has no words"),
        (b"one two one two", "too small to sample"),
        (b"\n".join(b"w%d" % n for n in range(20)), "no word has a context"),
        ("café où\nété ".encode() + b"caf\xe9 ", "line 2.*--encoding"),
    ],
    ids=range(5),
)
def test_a_corpus_that_cannot_be_trained_on_says_why(config, tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        lines_of(config, tmp_path / "a", data)


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t1.5\r\nc\td\t2\r\n",
        "Ratings\n\nWord 1,Word 2,Mean\na,b,1.5\n,,\nc,d,2",
        'a;b;0,15E+01\n"c";"d";2',
    ],
)
def test_ratings_as_people_save_them(tmp_path, text):
    (tmp_path / "r").write_text(text)
    assert read_pairs(tmp_path / "r") == [("a", "b", 1.5), ("c", "d", 2)]


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_pairs, "a b 1\nc d"),
        (read_pairs, "a,b,1\nc,d,7,5"),
        (read_pairs, "one,other,rating\na,b,n/a\nc,d,7"),
        (read_pairs, "Ratings\nice cream\tcake\t8\nc\td\t7"),
        (read_pairs, "Ratings\na\tb\tNaN\nc\td\t7"),
        (read_pairs, "Ratings\na,b,\nc,d,7"),
        (read_oracle, 'a\t{"x": 1}\nc d'),
    ],
)
def test_a_bad_line_of_a_reference_is_named(tmp_path, read, text):
    (tmp_path / "r").write_text(text)
    with pytest.raises(InputError, match="line 2"):
        read(tmp_path / "r")


@pytest.mark.parametrize("top", ["word1\tword2\tscore", "encoding: cp1252"])
def test_utf_8_is_never_taken_for_windows_1252(tmp_path, top):
    text = f"{top}\n盔董扩看\tbar\t7.35\ndog\tcat\t6.5\ncar\ttree\t0.25\n"
    (tmp_path / "r").write_bytes(text.encode())
    assert files.read_text(tmp_path / "r") == text


def test_words_that_a_terminal_cannot_show_are_escaped(tmp_path, monkeypatch):
    write_vectors(VECTORS, tmp_path / "v.txt")
    with (tmp_path / "shown").open("w", encoding="ascii") as terminal:
        monkeypatch.setattr("sys.stdout", terminal)
        assert main(["cbow", "neighbours", str(tmp_path / "v.txt"), "the"]) == 0
    assert r"caf\xe9" in (tmp_path / "shown").read_text()
