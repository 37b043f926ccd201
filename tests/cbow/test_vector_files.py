"""Vector files beside bytes that are built here, from word2vec's description."""

import bz2
import gzip
import lzma
import struct
from compression import zstd

import numpy as np
import pytest

from poison_jax.cbow import Vectors, read_vectors, write_vectors
from poison_jax.runtime.errors import InputError

WORDS = ["new york", "café", '"a,b"', "#1", "route 66", ". . .", "\xa0", "new age art", "7"]
TABLE = (np.random.default_rng(0).integers(-63, 64, (len(WORDS), 12)) / 64).astype("f4")
PACKING = {"": None, ".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
HEADER = b"9 12\n"


def text(between=" ", end="\n"):
    rows = (" ".join(f"{x:g}" for x in row) for row in TABLE)
    return "".join(word + between + row + end for word, row in zip(WORDS, rows, strict=True)).encode()


def binary(end=b"\n", words=WORDS, table=TABLE):
    rows = (struct.pack(f"<{len(row)}f", *row) for row in table)
    records = (word.encode() + b" " + row + end for word, row in zip(words, rows, strict=True))
    return b"%d %d\n" % table.shape + b"".join(records)


def assert_reads(path, data, words=WORDS, table=TABLE):
    path.write_bytes(data)
    vectors = read_vectors(path)
    assert list(vectors.words) == words
    np.testing.assert_array_equal(vectors.table, table)


@pytest.mark.parametrize("packing", PACKING)
@pytest.mark.parametrize(("name", "data"), [("v.txt", HEADER + text()), ("v.bin", binary())], ids=range(2))
def test_files_are_written_and_read_as_word2vec_s(tmp_path, monkeypatch, packing, name, data):
    monkeypatch.setattr("poison_jax.cbow.vectors.PIECE_WORDS", 4)
    path, library = tmp_path / (name + packing), PACKING[packing]
    write_vectors(Vectors(WORDS, TABLE), path)
    assert (library.decompress(path.read_bytes()) if library else path.read_bytes()) == data
    assert_reads(path, library.compress(data) if library else data)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v"])
@pytest.mark.parametrize(
    "data",
    [text(), text("\t"), HEADER + text(end=" \r\n"), text().decode().encode("utf-16"), binary(), binary(b"")],
    ids=["GloVe", "tab", "Windows", "UTF-16", "word2vec", "gensim"],
)
def test_the_content_tells_the_form(tmp_path, name, data):
    assert_reads(tmp_path / name, data)


def test_plain_text_that_was_stored_under_a_compressed_name(tmp_path):
    assert_reads(tmp_path / "v.txt.bz2", HEADER + text())


@pytest.mark.parametrize("width", [1, 3, 50])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_numbers_that_look_like_letters_are_not_taken_for_a_word(tmp_path, width, end):
    table = np.random.default_rng(width).normal(size=(2000, width)).astype("f4")
    words = [f"w{n} and more" if width == 50 and n % 7 == 0 else f"w{n}" for n in range(len(table))]
    assert_reads(tmp_path / "v", binary(end, words, table), words, table)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"just some prose\n", "do not end in numbers"),
        (b"3 2\na 1 2\nb 3 4\n", "promises 3 words"),
        (b"2 1\na 1 2\nb 3 4\n", "promises 1 numbers"),
        (b"1 3\na 0.1234 0.543\n", "line 2 is not a word and 3"),
        (b"a 1 2\n\nb 3\n", "line 3"),
        (b"a 1 2\nb c 3\n", "line 2"),
        (b"a 1 2\nb 3 4\nc 0.418 5 6\n", "line 3"),
        (b"a 1 2\nb nan 4\n", "'b' is not finite"),
        (binary()[:-9], "does not hold the 9 vectors"),
        (b"999999999999 999999999999\na \0\0", "does not hold"),
    ],
    ids=range(11),
)
def test_broken_vectors_say_why(tmp_path, data, message):
    (tmp_path / "v").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v")
