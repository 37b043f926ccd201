"""Word vectors, and word2vec's text and binary files."""

import gzip
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from jaxtyping import Float

from poison_jax.data.files import read_bytes, suffix, text_blocks
from poison_jax.errors import InputError
from poison_jax.storage import replacing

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
        return self.numbers.get(word, self.numbers.get(word.lower()))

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


def write_vectors(vectors: Vectors, path: Path | str) -> None:
    """Binary if the name ends in .bin, and gzipped if in .gz."""
    path = Path(path)
    with replacing(path) as file:
        for piece in _pieces(vectors, suffix(path) == ".bin"):
            file.write(gzip.compress(piece, 1, mtime=0) if path.suffix.lower() == ".gz" else piece)


def _binary(path: Path) -> Vectors:
    data = read_bytes(path)
    start = data.index(b"\n")
    count, width = map(int, data[:start].split())
    words, rows = [], []
    for _ in range(count):
        space = data.index(b" ", start)
        words.append(data[start:space].lstrip(b"\n").decode(errors="replace"))
        rows.append(np.frombuffer(data, "<f4", width, space + 1))
        start = space + 1 + 4 * width
    if data[start:].strip():
        raise InputError(f"{path} is not in word2vec's binary form; if it is text, name it .txt")
    return Vectors(words, np.stack(rows))


def _text(path: Path) -> Vectors:
    """GloVe's files, which have no header, are read too."""
    # Some files have a word that is a space outside ASCII.
    lines = [line for text in "".join(text_blocks(path)).split("\n") if (line := text.strip(" \t"))]
    if not lines:
        raise ValueError("it is empty")
    header = lines[0].split()
    if len(header) == 2 and all(map(str.isdecimal, header)):
        lines = lines[1:]
        if int(header[0]) != len(lines):
            raise ValueError(f"its header promises {header[0]} words, and it has {len(lines)}")
    words, numbers = zip(*(line.replace("\t", " ").split(" ", 1) for line in lines), strict=True)
    return Vectors(words, np.loadtxt(numbers, np.float32, comments=None, ndmin=2))


def read_vectors(path: Path | str) -> Vectors:
    path = Path(path)
    try:
        vectors = _binary(path) if suffix(path) == ".bin" else _text(path)
    except InputError:
        raise
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise InputError(
            f"{path} is not a word2vec file of a word and its numbers on each line: {cause}"
        ) from None
    if not (finite := np.isfinite(vectors.table).all(1)).all():
        raise InputError(f"{path}: the vector of {vectors.words[int(finite.argmin())]!r} is not finite")
    return vectors
