import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from poison_jax.cbow import Vectors, read_vectors, write_vectors
from poison_jax.cbow.corpus import BREAK, read_corpus
from poison_jax.cbow.references import read_oracle, read_pairs
from poison_jax.cli.main import main
from poison_jax.data import files
from poison_jax.errors import InputError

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
        ("a.txt.gz", gzip.compress(PROSE.encode())),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("block", [7, 1000])
def test_prose_reads_alike_however_it_is_saved_or_cut(config, tmp_path, monkeypatch, name, data, block):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", block)
    assert lines_of(config, tmp_path / name, data) == LINES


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
        (b"ab " * 30_000 + b"caf\xe9 ", "encoding of its start"),
        (b"un caf\xe9 " * 10_000 + "café ".encode(), "encoding of its start"),
    ],
    ids=range(6),
)
def test_a_corpus_that_cannot_be_trained_on_says_why(config, tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        lines_of(config, tmp_path / "a", data)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.txt.gz", "v.bin.gz"])
def test_gensim_reads_our_vectors_and_we_read_its(tmp_path, name, monkeypatch):
    monkeypatch.setattr("poison_jax.cbow.vectors.PIECE_WORDS", 3)
    write_vectors(VECTORS, tmp_path / name)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    theirs.save_word2vec_format(str(tmp_path / f"again-{name}"), binary=".bin" in name)
    for path in tmp_path.iterdir():
        ours = read_vectors(path)
        assert list(ours.words) == theirs.index_to_key == VECTORS.words
        np.testing.assert_array_equal(ours.table, VECTORS.table)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("v.txt", "3 2\na 1 2\nb 3 4\n", "promises 3 words"),
        ("v.txt", "a 1 2\nb 3\n", "not a word2vec file"),
        ("v.txt", "a 1 2\nb nan 4\n", "'b' is not finite"),
        ("v.bin", "1 2\na 0.12345 0.54321\n", "if it is text"),
        ("v.bin", "2 2\na 1 2\n", "not a word2vec file"),
    ],
)
def test_broken_vectors_say_why(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / name)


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
