"""Word vectors, and word2vec's text and binary files."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from jaxtyping import Float

from poison_jax.cbow.binary_form import HEADER, parse_binary
from poison_jax.cbow.text_form import parse_text
from poison_jax.data.compression import codec, suffix
from poison_jax.data.encodings import decode
from poison_jax.data.files import read_bytes
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.storage import replacing

COMMON_WORDS = 10_000
PIECE_WORDS = 8192


@dataclass(frozen=True)
class Vectors:
    words: Sequence[str]
    table: Float[np.ndarray, "words width"]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of a word that occurs twice, the first."""
        return dict(zip(reversed(self.words), reversed(range(len(self.words))), strict=True))

    @cached_property
    def directions(self) -> Float[np.ndarray, "words width"]:
        return self.table / np.maximum(np.linalg.norm(self.table, axis=1, keepdims=True), 1e-30)

    def normalised(self) -> Vectors:
        """At unit length, and with each axis pointing toward its long tail. No cosine changes."""
        centred = self.directions[:COMMON_WORDS] - self.directions[:COMMON_WORDS].mean(0)
        return Vectors(
            self.words, np.where((centred * centred**2).sum(0) < 0, -self.directions, self.directions)
        )

    def find(self, word: str) -> int | None:
        """The word's row, as it is written or else in lower case."""
        return self.numbers.get(word, self.numbers.get(unicodedata.normalize("NFC", word.lower())))

    def neighbours(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words by cosine."""
        if (number := self.find(word)) is None:
            raise InputError(f"{word!r} has no vector")
        cosines = self.directions @ self.directions[number]
        nearest = [index for index in np.argsort(-cosines)[: count + 1].tolist() if index != number]
        return [(self.words[index], float(cosines[index])) for index in nearest[:count]]


def _as_text(table: np.ndarray) -> list[bytes]:
    text, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pa.table(list(table.T), [""] * table.shape[1]), text, options)
    return text.getvalue().splitlines()


def _pieces(vectors: Vectors, binary: bool) -> Iterator[bytes]:
    yield b"%d %d\n" % vectors.table.shape
    for start in range(0, len(vectors.words), PIECE_WORDS):
        piece = slice(start, start + PIECE_WORDS)
        words, table = vectors.words[piece], vectors.table[piece].astype("<f4")
        rows = [row.tobytes() for row in table] if binary else _as_text(table)
        yield b"".join(b"%b %b\n" % (word.encode(), row) for word, row in zip(words, rows, strict=True))


def file_pieces(vectors: Vectors, path: Path) -> Iterator[bytes]:
    """The bytes of a file of this name."""
    return map(codec(path).compress, _pieces(vectors, suffix(path) == ".bin"))


def write_vectors(vectors: Vectors, path: Path | str) -> None:
    """Binary if the name ends in .bin, and compressed if in .gz, .bz2, .xz or .zst."""
    with replacing(Path(path)) as file:
        file.writelines(file_pieces(vectors, Path(path)))


def _unpacked(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except InputError:
        # Release 0.1 wrote plain text under any compressed file's name but .gz.
        if path.expanduser().is_file() and HEADER.match(data := path.expanduser().read_bytes()):
            return data
        raise


def _parsed(path: Path, encoding: str | None) -> Vectors:
    data = _unpacked(path)
    if binary := parse_binary(data):
        # The word2vec program cuts long words, even inside a character.
        return Vectors([word.decode(encoding or "utf-8", "replace") for word in binary[0]], binary[1])
    text = decode(data, path, encoding)[0]
    del data
    return Vectors(*parse_text(text))


def read_vectors(path: Path | str, encoding: str | None = None) -> Vectors:
    """Text or binary, whatever the file's name."""
    try:
        vectors = _parsed(Path(path), encoding)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path} is not a word2vec file: {error}") from None
    if not (finite := np.isfinite(vectors.table).all(1)).all():
        raise InputError(f"{path}: the vector of {vectors.words[int(finite.argmin())]!r} is not finite")
    return vectors
