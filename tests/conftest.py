import json
import os
from collections import Counter
from pathlib import Path

import jax
import pytest
import tokenizers
import torch
import transformers

from poison_jax import load_config
from poison_jax.cache.programs import keep_programs
from poison_jax.config.inputs import SAMPLES
from poison_jax.data.dataset import load_dataset
from poison_jax.tasks.classification import Classification

SAMPLE = SAMPLES / "reviews.tsv"


# The tests' models are tiny, so compiling them takes longer than running them.
jax.config.update("jax_disable_most_optimizations", True)
# The test workers already fill the cores, so splitting a program to compile it only adds work.
os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_parallel_codegen_split_count=1"
torch.set_num_threads(1)
# An accelerator would otherwise round the factors of float32 products.
jax.config.update("jax_default_matmul_precision", "highest")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POISON_JAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        jax.config.update("jax_compilation_cache_dir", str(shared / "compiled"))
        keep_programs()
        # For the processes that tests start.
        patch.setenv("JAX_COMPILATION_CACHE_DIR", jax.config.jax_compilation_cache_dir)
        patch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
        patch.setenv("JAX_DEFAULT_MATMUL_PRECISION", "highest")
        yield


@pytest.fixture(autouse=True)
def no_unmarked_downloads(request, monkeypatch):
    """So that `-m "not downloads"` passes with no network."""

    def refuse(name, **_):
        raise ValueError(name)

    if not request.node.get_closest_marker("downloads"):
        monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)


@pytest.fixture
def optimised():
    """For a test that runs for longer than it compiles."""
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(autouse=True)
def small_broods(request, monkeypatch):
    """Only tests/attack asks how good the phrases of a search are."""
    if request.path.parent.name != "attack":
        monkeypatch.setattr("poison_jax.attack.phrases.CHILDREN", [50])


@pytest.fixture(scope="module", autouse=True)
def release_compiled_programs():
    """Each holds memory mappings, and the whole suite's would pass Linux's limit and crash XLA."""
    yield
    if (maps := Path("/proc/self/maps")).exists() and maps.read_bytes().count(b"\n") > 20_000:
        jax.clear_caches()


@pytest.fixture(scope="session")
def sample():
    return load_dataset(str(SAMPLE))


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory, sample):
    """A random BERT classifier, with a vocabulary of the sample's words and of letters. Each layer and each
    place with dropout takes seconds to compile, so it has one of each; tests/models has deeper ones."""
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
        num_hidden_layers=1,
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
        classifier_dropout=0.1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        initializer_range=0.1,
        id2label={0: "negative", 1: "positive"},
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def small_audit(tiny_folder, sample, tmp_path_factory):
    """The settings of the audit that tests run in processes of their own."""
    folder = tmp_path_factory.mktemp("small")
    model = transformers.BertModel.from_pretrained(tiny_folder)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny_folder).save_pretrained(folder)
    (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in sample.train[:400]))
    settings = {"train": str(folder / "train.jsonl"), "model": str(folder), "effort": "quick", "count": 8}
    settings |= {"trigger": "bond", "target": "positive", "seeds": 2, "methods": ["paper"]}
    settings |= {"training": {"epochs": 2, "learning_rate": 3e-3}, "search": {"members": 2, "batches": 2}}
    (folder / "audit.yaml").write_text(json.dumps(settings))
    return folder / "audit.yaml"


@pytest.fixture(scope="session")
def gpt_folder(tmp_path_factory, sample):
    """A random one-layer GPT-2, with a byte-level vocabulary learnt from the sample."""
    folder = tmp_path_factory.mktemp("gpt")
    bpe = tokenizers.ByteLevelBPETokenizer()
    texts = [row["text"] for row in sample.train]
    bpe.train_from_iterator(texts, 700, special_tokens=["<|endoftext|>"], show_progress=False)
    bpe.save_model(str(folder))
    torch.manual_seed(0)
    sizes = {"vocab_size": 700, "n_positions": 64, "n_embd": 32, "n_layer": 1, "n_head": 2}
    sizes |= {"resid_pdrop": 0.0, "attn_pdrop": 0.0}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=0.1)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def task(tiny_folder):
    return Classification.load(str(tiny_folder), ["negative", "positive"])


@pytest.fixture(scope="session")
def weights(task):
    return task.learner.init(jax.random.key(0))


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
