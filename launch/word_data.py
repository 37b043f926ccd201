"""The public corpus and references that word vectors are compared on."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from launch.public_data import public_file, required_file
from poison_jax import InputError
from poison_jax.cbow import Vectors, evaluate
from poison_jax.data.files import TABLE_SUFFIXES, read_bytes, suffix
from poison_jax.runtime.storage import write_bytes

CORPUS = "enwiki-2015/text8-style.txt.gz"
ORACLE = "qvec/semcor_noun_verb.supersenses.en"
RATINGS = {
    "WordSim-353": "word-similarity/EN-WS-353-ALL.txt",
    "SimLex-999": "word-similarity/EN-SIMLEX-999.txt",
}


def corpus_part(megabytes: float, folder: Path, corpus: Path | None = None) -> Path:
    """The start of a corpus, or of the public one, as a plain file that is named for its content."""
    corpus = corpus or required_file(CORPUS)
    if suffix(corpus) in TABLE_SUFFIXES:
        raise InputError(f"{corpus} is a table; gensim is given the same file, so it must be plain text")
    text = read_bytes(corpus)[: int(megabytes * 1e6)].rpartition(b" ")[0]
    path = folder / f"corpus-{zlib.crc32(text):08x}.txt"
    if not path.exists():
        write_bytes(path, text, [corpus])
    return path


def scores_of(vectors: Vectors, others: Sequence[Vectors], oracle: Path | None = None) -> dict[str, float]:
    """On the words that the `others` have too. Ratings that are not at hand are left out."""
    files = {name: path for name, file in RATINGS.items() if (path := public_file(file))}
    scores = evaluate(vectors, oracle or required_file(ORACLE), list(files.values()), others)
    rated = {name: found.spearman for name, found in zip(files, scores.similarity.values(), strict=True)}
    return {"QVEC": scores.qvec or 0.0, "QVEC-CCA": scores.qvec_cca or 0.0, **rated, "Words": scores.words}
