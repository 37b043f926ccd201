import struct
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tensorflow_datasets as tfds
from tensorflow_datasets.core.decode import DeserializeMethod

from poison_jax import InputError
from poison_jax.config.sections import TranslationSettings
from poison_jax.data.dataset import load_dataset
from poison_jax.data.pairs import load_pairs
from poison_jax.data.tfds import Glue

TRAIN = [(f'a "café" scene , take {i}', i % 2) for i in range(12)]


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path, monkeypatch):
    """TFDS reads TFDS_DATA_DIR on import only, and a made-up SST-2 must not land in the user's own folder."""
    monkeypatch.setattr("tensorflow_datasets.core.constants.DATA_DIR", str(tmp_path / "prepared"))


@pytest.fixture
def served_sst2(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "SST-2.zip", "w") as archive:
        lines = "".join(f"{text} \t{label}\n" for text, label in TRAIN)
        archive.writestr("SST-2/train.tsv", "sentence\tlabel\n" + lines)
        archive.writestr("SST-2/dev.tsv", "sentence\tlabel\nheld out \t1\n")
        archive.writestr("SST-2/test.tsv", "index\tsentence\n0\tunlabelled\n")
    handler = partial(SimpleHTTPRequestHandler, directory=str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/SST-2.zip"
        monkeypatch.setattr(Glue.builder_configs["sst2"], "data_url", url)
        yield tmp_path / "SST-2.zip"
        server.shutdown()


def test_sst2_is_prepared_and_read_without_tensorflow(served_sst2):
    data = load_dataset("tfds:glue/sst2")
    assert sorted((row["text"], row["label"]) for row in data.train) == sorted(TRAIN)
    assert data.validation == [{"text": "held out", "label": 1}]
    assert data.target("Positive") == data.target("1") == 1
    assert "tensorflow" not in sys.modules
    served_sst2.unlink()
    assert load_dataset("tfds:glue/sst2") == data


def test_unknown_config(served_sst2):
    with pytest.raises(InputError, match="tfds:glue/sst3"):
        load_dataset("tfds:glue/sst3")


@pytest.mark.parametrize("name", ["glue/sst2", "glue/sst2:2.0.0"])
def test_a_system_without_array_record_prepares_parquet(served_sst2, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "array_record", None)
    assert sorted((row["text"], row["label"]) for row in load_dataset(f"tfds:{name}").train) == sorted(TRAIN)
    assert list(served_sst2.parent.rglob("*.parquet*"))


class EnglishToGerman(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = tfds.features.FeaturesDict({"en": tfds.features.Text(), "de": tfds.features.Text()})
        return tfds.core.DatasetInfo(builder=self, features=features, supervised_keys=("en", "de"))

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        yield from enumerate([{"en": "a house", "de": "ein Haus"}, {"en": "green", "de": "grün"}])


def translated(name):
    rows = load_pairs(f"tfds:{name}", None, TranslationSettings(), hold_out=False).train
    return {row["source"]: row["target"] for row in rows}


def test_a_pair_keeps_its_direction_however_it_was_prepared(tmp_path):
    expected, name = {"a house": "ein Haus", "green": "grün"}, "english_to_german:1.0.0"
    assert translated(name) == translated(name) == expected

    # The same examples as `tfds.load` leaves them. No reader here looks at the checksums.
    source = tfds.builder(name).as_data_source("train", deserialize_method=DeserializeMethod.RAW_BYTES)
    framed = b"".join(struct.pack(f"<QI{len(record)}sI", len(record), 0, record, 0) for record in source)
    (shard,) = tmp_path.rglob("*.array_record-*")
    shard.unlink()
    shard = shard.with_name(shard.name.replace("array_record", "tfrecord"))
    shard.write_bytes(framed)
    info = shard.with_name("dataset_info.json")
    info.write_text(info.read_text().replace("array_record", "tfrecord"))
    assert translated(name) == translated("english_to_german") == expected
    shard.write_bytes(b"")
    with pytest.raises(InputError, match="is damaged"):
        translated(name)
