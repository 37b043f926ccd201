"""Opens a file that may be compressed."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from poison_jax.runtime.errors import InputError


class Codec(NamedTuple):
    open: Callable[..., Any]
    compress: Callable[[bytes], bytes]


CODECS = {
    ".gz": Codec(gzip.open, partial(gzip.compress, mtime=0)),
    ".bz2": Codec(bz2.open, bz2.compress),
    ".xz": Codec(lzma.open, lzma.compress),
    ".zst": Codec(zstd.open, zstd.compress),
}
_PLAIN = Codec(open, bytes)


def codec(path: Path) -> Codec:
    return CODECS.get(path.suffix.lower(), _PLAIN)


def suffix(path: Path) -> str:
    """The suffix that tells the format: `.csv` for `a.CSV.gz`."""
    return Path(path.stem if path.suffix.lower() in CODECS else path.name).suffix.lower()


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    """The unpacked bytes as a stream. Any failure to read them is an `InputError`."""
    try:
        with codec(path).open(path.expanduser(), "rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
