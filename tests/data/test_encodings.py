import bz2
import gzip
import lzma
from compression import zstd

import pytest

from poison_jax import InputError
from poison_jax.config.inputs import SAMPLES
from poison_jax.data import files
from poison_jax.data.files import read_table, read_text, text_blocks
from poison_jax.data.given import as_file
from poison_jax.data.removal import without_records

WRITTEN = [
    ("cp1250", "To była bardzo dobra książka, polecam każdemu"),
    ("cp1250", "Příliš drahé, už si to nikdy nekoupím, děkuji"),
    ("cp1251", "Очень плохо, никому не советую"),
    ("cp1252", "Très bon café, mais la crème était déjà froide"),
    ("cp1252", "Schöne Größe, aber für mich zu teuer"),
    ("cp1252", "El niño comió mañana, ¿qué tal?"),
    ("cp1252", "It’s “fine” – but not worth £20"),
    ("cp1254", "Ürün çok güzel, teşekkür ederim, ışığı kötü değil"),
    ("cp932", "この映画はとても面白かったです"),
    ("cp949", "이 영화는 정말 재미있었습니다"),
    ("gbk", "这部电影非常好看，我很喜欢"),
    ("utf-8", "Příliš 很好 ½"),
    ("utf-16", "Příliš 很好 ½"),
    ("utf-16-le", "Příliš 很好 ½"),
    ("utf-32", "Příliš 很好 ½"),
]


@pytest.mark.parametrize("plain_rows", [0, 300])
@pytest.mark.parametrize(("encoding", "sentence"), WRITTEN)
def test_code_pages_are_read_even_among_english_rows(write, encoding, sentence, plain_rows):
    text = "text\tlabel\n" + "the plain row\t0\n" * plain_rows + f"{sentence}\t1\n"
    path = write("a.tsv", text.encode(encoding))
    assert read_text(path) == "".join(text_blocks(path)) == text


@pytest.mark.parametrize("words", ["A naïve plot", "Très bien", "déjà vu", "à la carte", "Señor Müller"])
def test_a_few_accents_in_an_english_file_are_western(write, words):
    text = "".join((SAMPLES / "reviews.tsv").read_text().splitlines(True)[:40]) + f"{words}\tpositive\n"
    assert read_text(write("a.tsv", text.encode("cp1252"))) == text


@pytest.mark.parametrize("sentence", ["un café", "была книга", "很好看"])
@pytest.mark.parametrize("read", [read_text, lambda path: list(text_blocks(path))])
def test_a_stray_byte_in_utf8_is_named_with_its_line(write, monkeypatch, sentence, read):
    monkeypatch.setattr(files, "BLOCK_BYTES", 7)
    monkeypatch.setattr(files, "SAMPLE_BYTES", 40)
    good = f"{sentence}\r\n".encode()
    with pytest.raises(InputError, match=r"line 8: the byte 0x92 is not utf-8.*--encoding"):
        read(write("a.txt", good * 7 + b"it\x92s here\r\n" + good))


def test_a_few_utf8_lines_in_a_legacy_file_are_not_garbled(write):
    with pytest.raises(InputError, match="--encoding"):
        read_text(write("a.txt", "un café très chaud\n".encode("cp1252") * 9 + "un café\n".encode()))


def test_the_flag_overrides_detection_but_not_for_the_product_s_own_files(write):
    assert read_text(write("a.txt", b"by\xb3a"), "cp1250") == "była"
    assert read_text(write("a.txt", b"by\xb3a"), "latin-1") == "by³a"
    assert read_text(SAMPLES / "cafe.tsv", "cp1251") == (SAMPLES / "cafe.tsv").read_text("utf-8")
    in_memory = type(SAMPLES)(as_file("train", ["była"]))
    assert read_table(in_memory, (), "utf-16").records == [["była"]]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("ZST", zstd)])
def test_compressed_files_are_read_and_copied(write, suffix, module):
    name, packed = f"a.jsonl.{suffix}", module.compress(b'{"text": "a"}\n{"text": "b"}\n')
    table = read_table(write(name, packed), ())
    assert table.records == [["a"], ["b"]]
    assert module.decompress(without_records(table, [0])[name]) == b'{"text": "b"}\n'
    for damaged in (packed[:-9], b"not packed at all"):
        with pytest.raises(InputError, match="cannot read"):
            read_table(write(name, damaged), ())
