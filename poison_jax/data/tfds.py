"""Reads TensorFlow Datasets without TensorFlow."""

import contextlib
import importlib.util
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.text import glue

from poison_jax.data.rows import Table
from poison_jax.runtime.errors import InputError

with tfds.core.registered.skip_registration():

    class Glue(glue.Glue):  # type: ignore[misc]
        """GLUE, unzipped by the standard library: the stock extractor needs TensorFlow."""

        def _split_generators(self, dl_manager: Any) -> Any:
            def download_and_extract(url: str) -> str:
                with zipfile.ZipFile(dl_manager.download(url)) as archive:
                    archive.extractall(self.scratch)
                return str(self.scratch)

            return super()._split_generators(
                SimpleNamespace(download=dl_manager.download, download_and_extract=download_and_extract)
            )

        def download_and_prepare(self, **options: Any) -> None:
            with tempfile.TemporaryDirectory() as folder:
                self.scratch = Path(folder)
                super().download_and_prepare(**options)


def _file_format() -> str:
    """ArrayRecord is built for Linux only."""
    return "array_record" if importlib.util.find_spec("array_record") else "parquet"


def _prepared(name: str) -> Any:
    """A builder whose data is on disk, in whatever format it was first prepared."""
    dataset, options = tfds.core.naming.parse_builder_name_kwargs(name)
    builder = Glue(**options) if str(dataset) == "glue" else tfds.builder(name)
    if not builder.is_prepared():
        with contextlib.redirect_stdout(sys.stderr):
            builder.download_and_prepare(file_format=_file_format())
    return builder


def read_prepared(name: str, splits: Sequence[str]) -> dict[str, Table]:
    """Those of `splits` that it has, which must include `train`. Prepares the data set on first use."""
    try:
        builder = _prepared(name)
        tables = {split: _table(builder, name, split) for split in splits if split in builder.info.splits}
    except tfds.core.registered.DatasetNotFoundError as error:
        raise InputError(f"no such data set: tfds:{name}; some need `pip install tensorflow-cpu`") from error
    except ImportError as error:
        missing = error.name or getattr(error.__cause__, "name", None)
        cause = f"needs {missing}; install it" if missing else f"failed: {error}"
        raise InputError(f"reading tfds:{name} {cause}") from error
    except Exception as error:  # TFDS reports a bad download as a plain Exception
        raise InputError(f"cannot read tfds:{name}: {error}") from error
    if "train" not in tables:
        raise InputError(f"tfds:{name} has no train split, only {', '.join(builder.info.splits)}")
    return tables


def _tfrecords(path: Path) -> Iterator[bytes]:
    """Each record is its length in 8 bytes, a checksum of 4, its bytes, and another checksum."""
    with path.open("rb") as file:
        while start := file.read(12):
            yield file.read(int.from_bytes(start[:8], "little") + 4)[:-4]


def _examples(builder: Any, split: str) -> list[Any]:
    info = builder.info
    if info.file_format not in (None, tfds.core.FileFormat.TFRECORD):
        source = builder.as_data_source(split=split)
        return list(source.__getitems__(range(len(source))))
    # What `tfds.load` prepares, and TFDS itself reads only through TensorFlow.
    records = [record for path in info.splits[split].filepaths for record in _tfrecords(Path(path))]
    if len(records) != info.splits[split].num_examples:
        raise ValueError(f"{builder.data_dir} is damaged; delete it")
    return [info.features.deserialize_example_np(record) for record in records]


def _table(builder: Any, name: str, split: str) -> Table:
    features, keys = builder.info.features, builder.info.supervised_keys or ()
    # The features' order depends on whether the builder was made from its code or from its files.
    header = sorted(features)
    is_pair = len(keys) == 2 and all(isinstance(key, str) for key in keys)
    return Table(
        f"tfds:{name}" if split == "train" else f"tfds:{name} ({split})",
        header,
        [[_plain(row[key]) for key in header] for row in _examples(builder, split)],
        class_names={
            k: features[k].names for k in header if isinstance(features[k], tfds.features.ClassLabel)
        },
        sides=keys if is_pair else (),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    return value.tolist() if hasattr(value, "tolist") else value
