import csv
import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from launch.public_data import public_file
from poison_jax import InputError
from poison_jax.data.columns import header_names
from poison_jax.data.dataset import load_dataset, read_sentences
from poison_jax.data.files import read_table
from poison_jax.data.labelled import with_labels
from poison_jax.data.limits import LIMITS

PAIRS = [
    ("A fine café, and cheap; go", "good"),
    ('He said "never again"', "bad"),
    ("null", "good"),
    ("NA", "bad"),
    ("0012", "good"),
    ("Two lines\nof text", "bad"),
    ("Worth the trip – twice", "good"),
    ("Not for me at all", "bad"),
    ("Would order it again", "good"),
]
ROWS = [{"text": text, "label": label} for text, label in PAIRS]


def saved(separator=",", header=("text", "label"), pairs=PAIRS, **options):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, **{"lineterminator": "\n", **options})
    writer.writerows([header, *pairs] if header else pairs)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", text=None, label=None):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return with_labels(read_table(path, header_names(text, label), flags=(text, label)), text, label)[1]

    return read


SAME = {
    "plain.csv": saved(),
    "semicolons.csv": saved(";"),
    "pipes.txt": saved("|"),
    "quoted.tsv": saved("\t"),
    "all-quoted.csv": saved(quoting=csv.QUOTE_ALL),
    "crlf.csv": saved(lineterminator="\r\n"),
    "bom.csv": saved().encode("utf-8-sig"),
    "utf16.txt": saved("\t").encode("utf-16"),
    "windows.csv": saved(";").encode("cp1252"),
    "title.csv": "Reviews, March\n\n" + saved(";"),
    "padded-title.csv": "Reviews,\n,\n" + saved(),
    "excel-hint.csv": "sep=;\n" + saved(";"),
    "empty-rows.csv": saved().replace("good\n", "good\n\n,\n"),
    "header-case.CSV": saved(header=(" Text", "LABEL ")),
    "other-names.csv": saved(header=("review", "sentiment")),
    "unknown-names.csv": saved(header=("Satz", "Klasse")),
    "no-header.csv": saved(header=None),
    "label-first.csv": saved(header=None, pairs=[pair[::-1] for pair in PAIRS]),
    "with-ids.csv": saved(header=("", "text", "label"), pairs=[(i, *p) for i, p in enumerate(PAIRS)]),
    "trailing-column.csv": saved(header=("text", "label", ""), pairs=[(*p, "") for p in PAIRS]),
    "label-spaces.csv": saved().replace(",bad", ", bad ", 1),
    "zipped.csv.gz": gzip.compress(saved().encode(), mtime=0),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "array.json": json.dumps(ROWS, indent=1),
}


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(read, name):
    assert read(SAME[name], name) == ROWS


def test_parquet(read):
    out = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), out)
    assert read(out.getvalue(), "rows.parquet") == ROWS


def test_bare_quotes_in_tsv_swallow_nothing(read):
    texts = ['"an opening quote', "a plain row", 'a closing quote"', "the last row"]
    content = "sentence\tlabel\n" + "".join(f"{text}\t{i % 2}\n" for i, text in enumerate(texts))
    assert read(content, "rows.tsv") == [{"text": t, "label": i % 2} for i, t in enumerate(texts)]


def test_label_then_space(read):
    rows = read("1 fine , really\n0 dull stuff\n1 good fun\n0 very bad\n", "rows.train")
    assert rows[0] == {"text": "fine , really", "label": 1}
    assert len(rows) == 4


def test_a_label_that_is_also_a_column_name_is_not_a_header(read):
    content = "is it on,question\nturn it on,command\nis it off,question\nturn it off,command\n"
    assert [row["label"] for row in read(content)] == ["question", "command"] * 2


@pytest.mark.parametrize(("written", "labels"), [(("1.0", "0"), [1, 0]), (("01", "2"), ["01", "2"])])
def test_label_types(read, written, labels):
    rows = read(saved(pairs=[("some text", label) for label in written]))
    assert [row["label"] for row in rows] == labels


def test_flags_name_columns(read):
    content = "a,b,c\nfirst one,x,other one\nsecond one,y,other two\n"
    assert read(content, text="C", label="b")[1] == {"text": "other two", "label": "y"}
    assert read(content, text="a", label="2")[0] == {"text": "first one", "label": "x"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nfine,1\nwell, fine,0\nok,1\n", "line 3: 3 fields"),
        ("a.csv", "text,label\nfine,1\nno label\nok,1\n", "line 3: 1 fields"),
        ("a.csv", "text,label\nfine,1\nno label,\n", "line 3: the label is missing"),
        ("a.csv", 'text,label\nfine,1\n"open,0\nok,1\n', "line 3: a quote is not closed"),
        ("a.csv", 'text,label\nfine,1\n"open,0\nok,1\nshut",0\n', "line 3: a quote that opens"),
        ("a.csv", "text,label\nfine,Good\nok,good\n", "line 3: the label 'good' is also written"),
        ("a.csv", "review,comment,label\na b,c d,1\n", "review, comment could each be the text"),
        ("a.csv", "text,hypothesis,label\na b,c d,1\n", "sentence pairs"),
        ("a.csv", "text\nfine\nok\n", "no label"),
        ("a.csv", "text,label\nfine,good\nok,good.\n", "line 3: the label 'good.' is also written"),
        ("a.csv", "text,label\na,1\nb,#DIV/0!\nc,0\n", "line 3: the label is '#DIV/0!'"),
        ("a.csv", "text,label\na,1\nb,NaN\nc,0\nd,NaN\ne,1\n", "line 3: the label is 'NaN'"),
        ("a.csv", "text,label\nfine,1\n ,0\n", "line 3: the text is missing"),
        ("a.csv", "document,words,label\nd0,a b,1\nd1,c d,0\n", "document, words could each be the text"),
        ("a.csv", "text,label\ncafé,1\n".encode() + b"caf\xe9,0\n", "line 3: the byte 0xe9 is not utf-8"),
        ("a.tsv", 'text\tlabel\n"a ""b"" c"\t1\n"Great" film\t0\n', "line 3: a quote is not closed"),
        ("a.jsonl", '{"text": "hi \\ud83d", "label": 0}', "line 1: the text holds half"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "", "no rows"),
        ("a.xlsx", b"PK\x03\x04\x00\x00\x81\x8d", "not text"),
        ("a.csv.gz", "not gzip", "cannot read"),
        ("a.parquet", "not parquet", "cannot read"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text"\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"label": 0}\n', "line 2: the text is missing"),
        ("a.jsonl", '{"text": "a", "label": 0.5}\n', "not one string or integer"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b", "label": "01"}\n', "also written"),
    ],
)
def test_faults_are_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["rows.csv", "rows.csv.gz"])
@pytest.mark.parametrize(
    ("what", "limit"), [("bytes", 300), ("lines", 50), ("characters", 6), ("classes", 2)]
)
def test_limits(tmp_path, monkeypatch, name, what, limit):
    content = saved(pairs=[("one row", i % 3) for i in range(60)]).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    monkeypatch.setitem(LIMITS, what, limit)
    with pytest.raises(InputError, match=f"more than {limit} {what}"):
        load_dataset(str(tmp_path / name), hold_out=False)


def test_held_out_rows_share_no_text_with_training_rows(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(saved(pairs=[(f"row {i % 100}", i % 2) for i in range(300)]))
    data = load_dataset(str(path))
    assert (len(data.train), len(data.validation)) == (240, 60)
    assert not {row["text"] for row in data.train} & {row["text"] for row in data.validation}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "one, two\r\n\r\nthree; four\r\n"),
        ("a.csv", 'text\n"one, two"\nthree; four\n'),
        ("a.csv", "Text\none, two\nthree; four\n"),
        ("a.jsonl", '{"text": "one, two"}\n{"text": "three; four"}\n'),
    ],
)
def test_sentence_files(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_sentences(tmp_path / name) == [{"text": "one, two"}, {"text": "three; four"}]


@pytest.mark.parametrize(
    ("name", "columns", "count", "classes"),
    [
        ("sst2-glue/train.tsv", (), 67349, 2),
        ("sst-binary-sentences/stsa.binary.train", (), 6920, 2),
        ("banking77/train.csv", (), 10003, 77),
        ("sms-spam/sms.tsv", (), 5574, 2),
        ("trec/TREC.train", (), 5452, 50),
        ("ag-news/test.csv", ("3", "1"), 7600, 4),
        ("sst2-glue/dev.tsv", (), 872, 2),
        ("sst-binary-sentences/stsa.binary.dev", (), 872, 2),
        ("sst-binary-sentences/stsa.binary.test", (), 1821, 2),
        ("banking77/test.csv", (), 3080, 77),
        ("trec/TREC.test", (), 500, 42),
        ("reddit-threads-figlang/sarcasm_detection_shared_task_reddit_training.jsonl", (), 4400, 2),
    ],
)
def test_public_data_has_its_published_size(name, columns, count, classes):
    path = public_file(name) or pytest.skip(f"POISON_JAX_DATA has no {name}")
    rows = with_labels(read_table(path, header_names()), *columns)[1]
    assert (len(rows), len({row["label"] for row in rows})) == (count, classes)
