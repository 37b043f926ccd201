import numpy as np
import pytest

from poison_jax.cbow import CbowConfig
from poison_jax.cbow.corpus import read_corpus
from poison_jax.cbow.training import Training

TOPICS = ["fruit", "tool", "bird", "town"]


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    """Each line draws its words from one topic, and nothing else tells the topics apart."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("corpus") / "corpus.txt"
    lines = [" ".join(f"{topic}{n}" for n in rng.integers(15, size=12)) for topic in rng.choice(TOPICS, 1500)]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def config(corpus_file):
    return CbowConfig(corpus=corpus_file, out="unused", width=8, window=2, epochs=2)


@pytest.fixture(scope="session")
def trained(config):
    training = Training(read_corpus(config), config)
    list(training.run())
    return training
