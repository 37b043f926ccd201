"""The commonest words on a plane, by t-SNE."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from poison_jax.cbow.vectors import Vectors
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.storage import is_taken, replacing

PERPLEXITY = 30
MOST_WORDS = 10_000


def draw_words(vectors: Vectors, path: Path, count: int = 500, sources: Sequence[Path] = ()) -> None:
    """Draws the first `count` words, in the format that the path's suffix names.

    The picture is no more readable than `sources`.
    """
    figure, sample = Figure(figsize=(16, 16), layout="constrained"), vectors.directions[:count]
    if path.suffix[1:].lower() not in ("png", "svg", "pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf")
    if is_taken(path):
        raise InputError(f"{path} exists, and was left as it is; choose a new name")
    if min(sample.shape) < 2:
        raise InputError("a picture needs at least two words and two dimensions")
    if len(sample) > MOST_WORDS:
        raise InputError(f"a picture holds at most {MOST_WORDS:,} words; lower --count")
    points = TSNE(perplexity=min(PERPLEXITY, len(sample) / 3), random_state=0).fit_transform(sample)
    axes = figure.add_subplot(xticks=[], yticks=[])
    axes.scatter(points[:, 0], points[:, 1], s=6)
    for word, point in zip(vectors.words, points, strict=False):
        axes.annotate(word, point, xytext=(2, 2), textcoords="offset points", fontsize=8, parse_math=False)
    with replacing(path, sources) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=90)
