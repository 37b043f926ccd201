"""The public corpus and references that word vectors are compared on."""

from collections.abc import Sequence
from pathlib import Path

from launch.public_data import required_file
from poison_jax.cbow import Vectors, evaluate
from poison_jax.data.files import read_bytes
from poison_jax.storage import write_bytes

CORPUS = "enwiki-2015/text8-style.txt.gz"
ORACLE = "qvec/semcor_noun_verb.supersenses.en"
RATINGS = {
    "WordSim-353": "word-similarity/EN-WS-353-ALL.txt",
    "SimLex-999": "word-similarity/EN-SIMLEX-999.txt",
}


def corpus_part(megabytes: float, folder: Path) -> Path:
    """The start of the corpus as a plain file."""
    path = folder / f"corpus-{megabytes:g}.txt"
    if not path.exists():
        write_bytes(path, read_bytes(required_file(CORPUS))[: int(megabytes * 1e6)].rpartition(b" ")[0])
    return path


def scores_of(vectors: Vectors, others: Sequence[Vectors]) -> dict[str, float]:
    """On the words that the `others` have too."""
    scores = evaluate(vectors, required_file(ORACLE), list(map(required_file, RATINGS.values())), others)
    rated = {name: found.spearman for name, found in zip(RATINGS, scores.similarity.values(), strict=True)}
    return {"QVEC": scores.qvec or 0.0, "QVEC-CCA": scores.qvec_cca or 0.0, **rated, "Words": scores.words}
