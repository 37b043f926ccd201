"""Reads TensorFlow Datasets without TensorFlow."""

import contextlib
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.text import glue

from poison_jax.data.rows import Table
from poison_jax.errors import InputError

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


def read_splits(name: str) -> dict[str, Table]:
    """The `train` split and, if there is one, `validation`. Prepares the data set on first use."""
    dataset, _, config = name.partition("/")
    try:
        if dataset == "glue":
            builder = Glue(config=config or None, file_format="array_record")
        else:
            builder = tfds.builder(name, file_format="array_record")
        with contextlib.redirect_stdout(sys.stderr):
            builder.download_and_prepare()
    except tfds.core.registered.DatasetNotFoundError as error:
        raise InputError(f"no such data set: tfds:{name}; some need `pip install tensorflow-cpu`") from error
    except ImportError as error:
        raise InputError(f"preparing tfds:{name} needs {error.name or 'tensorflow'}; install it") from error
    except Exception as error:  # TFDS reports a bad download as a plain Exception
        raise InputError(f"cannot prepare tfds:{name}: {error}") from error
    if "train" not in builder.info.splits:
        raise InputError(f"tfds:{name} has no train split, only {', '.join(builder.info.splits)}")
    return {
        split: _table(builder, name, split)
        for split in ("train", "validation")
        if split in builder.info.splits
    }


def _table(builder: Any, name: str, split: str) -> Table:
    features = builder.info.features
    source = builder.as_data_source(split=split)
    rows = source.__getitems__(range(len(source)))
    classes = [f for f in features.values() if isinstance(f, tfds.features.ClassLabel)]
    return Table(
        f"tfds:{name}",
        list(features),
        [[_plain(row[key]) for key in features] for row in rows],
        label_names={name: i for i, name in enumerate(classes[0].names)} if len(classes) == 1 else {},
    )


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode()
    return value.tolist() if hasattr(value, "tolist") else value
