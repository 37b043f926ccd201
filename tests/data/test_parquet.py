import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from poison_jax import InputError
from poison_jax.config.sections import TranslationSettings
from poison_jax.data.dataset import load_dataset
from poison_jax.data.given import as_file
from poison_jax.data.pairs import load_pairs
from poison_jax.data.removal import without_records
from poison_jax.data.texts import load_texts

TEXTS = [f"row number {n}" for n in range(8)]
LABELS = [-1, 0, 1, 0, -1, 1, 0, 1]


def arrow(names=None, **columns):
    features = {
        "text": {"dtype": "string", "_type": "Value"},
        "label": {"names": names, "_type": "ClassLabel"},
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if names else None
    return pyarrow.table(columns, metadata=metadata)


def parquet(names=None, **columns):
    pyarrow.parquet.write_table(arrow(names, **columns), sink := io.BytesIO())
    return sink.getvalue()


def test_class_names_are_used_and_unlabelled_rows_left_out(load):
    data = load(parquet(["neg", "pos"], text=TEXTS, label=LABELS), "a.parquet")
    assert data.train == [{"text": TEXTS[n], "label": LABELS[n]} for n in (1, 2, 3, 5, 6, 7)]
    assert (data.target("POS"), data.table.left_out) == (1, {"labelled -1": 2})
    kept = pyarrow.parquet.read_table(io.BytesIO(without_records(data.table, [0, 3])["a.parquet"]))
    assert kept["text"].to_pylist() == [TEXTS[n] for n in (0, 2, 3, 4, 6, 7)]
    assert b"ClassLabel" in kept.schema.metadata[b"huggingface"]
    in_memory = load_dataset(
        as_file("train", arrow(["neg", "pos"], text=TEXTS, label=LABELS)), hold_out=False
    )
    assert in_memory.train == data.train


def test_minus_one_is_a_class_where_no_metadata_says_otherwise(load):
    assert load(parquet(text=TEXTS, label=LABELS), "a.parquet").labels == [-1, 0, 1]


def test_validation_classes_are_matched_by_name(write):
    train = write("a.parquet", parquet(["neg", "pos"], text=TEXTS, label=LABELS))
    validation = write("b.parquet", parquet(["pos", "neg"], text=["a joy"], label=[0]))
    assert load_dataset(str(train), validation).validation == [{"text": "a joy", "label": 1}]


def test_an_unused_column_of_nanoseconds(load):
    when = pyarrow.array(range(1, 9), pyarrow.timestamp("ns", "UTC"))
    far = pyarrow.array([[2**62]] * 8, pyarrow.list_(pyarrow.timestamp("us")))
    data = load(parquet(when=when, far=far, text=TEXTS, label=[0, 1] * 4), "a.parquet")
    assert [row["text"] for row in data.train] == TEXTS
    kept = pyarrow.parquet.read_table(io.BytesIO(without_records(data.table, [0])["a.parquet"]))
    assert kept["when"].combine_chunks().equals(when[1:])


def test_a_translation_column(write):
    pairs = [{"de": "ein Haus", "en": "a house"}, {"de": "", "en": "lost"}, {"de": "ja", "en": "yes"}]
    path = str(write("a.parquet", parquet(id=[1, 2, 3], translation=pairs)))
    data = load_pairs(path, None, TranslationSettings(), hold_out=False)
    assert data.train == [{"source": "ein Haus", "target": "a house"}, {"source": "ja", "target": "yes"}]
    backwards = load_pairs(path, None, TranslationSettings(source_column="en"), hold_out=False)
    assert backwards.train[0] == {"source": "a house", "target": "ein Haus"}


def test_wikitext_s_empty_rows(write):
    path = write("a.parquet", parquet(text=["", " = Title = \n", "", " Some words . \n"]))
    data = load_texts(str(path), hold_out=False)
    assert data.train == [{"text": "= Title ="}, {"text": "Some words ."}]
    assert [data.table.position(index) for index in (0, 1)] == [1, 3]


def test_a_folder_of_shards(write, tmp_path):
    for name, part in {
        "train-2": slice(4),
        "train-10": slice(4, 8),
        "test-0": slice(2),
        "dev-0": slice(3),
    }.items():
        write(f"set/data/{name}.parquet", parquet(["neg", "pos"], text=TEXTS[part], label=LABELS[part]))
    write("set/README.md", "A data set")
    data = load_dataset(str(tmp_path / "set"), tmp_path / "set")
    assert [row["text"] for row in data.train] == [TEXTS[n] for n in (1, 2, 3, 5, 6, 7)]
    assert [row["text"] for row in data.validation] == TEXTS[1:3]
    kept = {
        name: pyarrow.parquet.read_table(io.BytesIO(content))["text"].to_pylist()
        for name, content in without_records(data.table, [3]).items()
    }
    assert kept == {
        "set/data/train-2.parquet": TEXTS[:4],
        "set/data/train-10.parquet": [TEXTS[4], *TEXTS[6:]],
    }

    write("set/data/train-11.parquet", parquet(["pos", "neg"], text=TEXTS, label=LABELS))
    with pytest.raises(InputError, match="number their classes differently"):
        load_dataset(str(tmp_path / "set"))
    write("set/other/train-0.parquet", parquet(text=TEXTS, label=LABELS))
    with pytest.raises(InputError, match="shards in data, other"):
        load_dataset(str(tmp_path / "set"))
