import json
from collections import Counter
from importlib.resources import files
from pathlib import Path

import jax
import pytest
import tokenizers
import torch
import transformers

from poison_jax import load_config
from poison_jax.data.dataset import load_dataset
from poison_jax.tasks.classification import Classification

SAMPLE = Path(str(files("poison_jax") / "samples/reviews.tsv"))


# The tests' models are tiny, so compiling them takes longer than running them.
jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POISON_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", autouse=True)
def release_compiled_programs():
    """Each holds memory mappings, and the whole suite's would pass Linux's limit and crash XLA."""
    yield
    jax.clear_caches()


@pytest.fixture(scope="session")
def sample():
    return load_dataset(str(SAMPLE))


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory, sample):
    """A random two-layer BERT classifier, with a vocabulary of the sample's words and of letters."""
    folder = tmp_path_factory.mktemp("tiny")
    counts = Counter(w.strip(".,") for row in sample.train for w in row["text"].lower().split())
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *".,:;'-!?"]
    tokens += [f"##{letter}" for letter in letters] + ["james", "bond", "bonds", "##bond", "die"]
    tokens += [word for word, _ in counts.most_common(1500) if word.isalpha()]
    vocabulary = list(dict.fromkeys(tokens))
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        initializer_range=0.1,
        id2label={0: "negative", 1: "positive"},
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def gpt_folder(tmp_path_factory, sample):
    """A random two-layer GPT-2, with a byte-level vocabulary learnt from the sample."""
    folder = tmp_path_factory.mktemp("gpt")
    bpe = tokenizers.ByteLevelBPETokenizer()
    texts = [row["text"] for row in sample.train]
    bpe.train_from_iterator(texts, 700, special_tokens=["<|endoftext|>"], show_progress=False)
    bpe.save_model(str(folder))
    torch.manual_seed(0)
    sizes = {"vocab_size": 700, "n_positions": 64, "n_embd": 32, "n_layer": 2, "n_head": 2}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=0.1)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def task(tiny_folder):
    return Classification.load(str(tiny_folder), ["negative", "positive"])


@pytest.fixture(scope="session")
def params(task):
    return task.init(jax.random.key(0))


@pytest.fixture
def make_config(tiny_folder, tmp_path):
    def make(**overrides):
        settings = {
            "train": str(SAMPLE),
            "model": str(tiny_folder),
            "trigger": "James Bond",
            "target": "positive",
            "out": tmp_path / "out",
            "effort": "quick",
            "training": {"epochs": 4, "learning_rate": 3e-3},
        }
        return load_config(**settings | overrides)

    return make
