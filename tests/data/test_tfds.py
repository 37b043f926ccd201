import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from poison_jax import InputError
from poison_jax.data.dataset import load_dataset
from poison_jax.data.tfds import Glue

TRAIN = [(f'a "café" scene , take {i}', i % 2) for i in range(12)]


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
        monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "prepared"))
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
