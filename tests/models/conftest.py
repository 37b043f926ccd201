"""Small random models that transformers saves, and the same rows read by its models and by ours."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tokenizers
import torch
import transformers

from poison_jax.data.packing import Layout, pack
from poison_jax.models import loading
from poison_jax.models.families import FAMILIES
from poison_jax.models.layers import Dropout

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 24}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 30.0}
LLAMA3 |= {"rope_type": "llama3", "original_max_position_embeddings": 48}
MODERN = {"num_hidden_layers": 2, "local_attention": 6, "cls_token_id": 0, "sep_token_id": 2}
WINDOW = {"num_hidden_layers": 2, "use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}
T5 = {"d_kv": 6, "d_ff": 24, "relative_attention_num_buckets": 8, "relative_attention_max_distance": 16}
T5 |= {"decoder_start_token_id": 1, "num_decoder_layers": 1}
CASES = {
    "bert": ("bert", {"num_hidden_layers": 2}),
    "roberta": ("roberta", {"type_vocab_size": 1}),
    "xlm-roberta": ("xlm-roberta", {}),
    "distilbert": ("distilbert", {"hidden_dim": 24}),
    "mpnet": ("mpnet", {}),
    "modernbert": ("modernbert", MODERN),
    "modernbert-mean": (
        "modernbert",
        MODERN | {"classifier_pooling": "mean", "norm_bias": True, "attention_bias": True, "mlp_bias": True},
    ),
    "gpt2": ("gpt2", {}),
    "llama": ("llama", {"num_key_value_heads": 2, "head_dim": 8, "rope_parameters": LLAMA3}),
    "qwen2": (
        "qwen2",
        WINDOW | {"num_key_value_heads": 1, "rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    ),
    "qwen3": ("qwen3", {"num_key_value_heads": 2, "head_dim": 6, "tie_word_embeddings": True}),
    "t5": ("t5", T5 | {"num_hidden_layers": 2}),
    "flan-t5": ("t5", T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
}
AUTO = {
    "encoder": transformers.AutoModelForSequenceClassification,
    "decoder": transformers.AutoModelForCausalLM,
    "encoder-decoder": transformers.AutoModelForSeq2SeqLM,
}
DRAWS = np.random.default_rng(0)
TEXTS, SOURCES = ([DRAWS.integers(3, 40, n).tolist() for n in ns] for ns in ((21, 5, 9, 14), (7, 8, 19, 3)))


def pytest_generate_tests(metafunc):
    if "every_case" in metafunc.fixturenames:
        metafunc.parametrize("every_case", CASES)


@pytest.fixture(scope="session")
def word_tokenizer():
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{i}": i for i in range(40)}, "w0"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    template = "{% for message in messages %}w3 {{ message.content }}{% endfor %}"
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template)


@pytest.fixture(scope="session")
def saved(tmp_path_factory, word_tokenizer):
    """A case's folder, in bfloat16 shards. Biases and scales are random too."""

    @cache
    def save(case):
        family, settings = CASES[case]
        tokens = {"vocab_size": 40, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
        config = transformers.AutoConfig.for_model(family, **SIZES | tokens | settings)
        if FAMILIES[family].kind == "encoder":
            config.num_labels = 3
        torch.manual_seed(0)
        model = AUTO[FAMILIES[family].kind].from_config(config)
        if case == "flan-t5":
            model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
        for name, weight in model.named_parameters():
            torch.nn.init.normal_(weight, float(weight.ndim == 1 and "weight" in name), 0.3)
        folder = tmp_path_factory.mktemp(case)
        model.bfloat16().save_pretrained(folder, max_shard_size="3KB")
        word_tokenizer.save_pretrained(folder)
        return folder

    return save


class Twins:
    """Our model and that of transformers, from one checkpoint."""

    def __init__(self, name, labels=(0, 1, 2), lora=None, **changes):
        self.kind = FAMILIES[loading.Stored(str(name)).config["model_type"]].kind
        self.name, self.changes, self.auto = str(name), changes, AUTO[self.kind]
        if self.kind == "encoder":
            self.ours = loading.load_classifier(self.name, labels, lora=lora)
        else:
            self.ours = getattr(loading, f"load_{self.kind.replace('-', '_')}")(self.name, lora=lora)
        self.texts = [list(text) for text in TEXTS]
        if self.ours.spec.padding is not None:
            self.texts[0][2] = self.ours.spec.padding

    def theirs(self, folder=None):
        return self.auto.from_pretrained(folder or self.name, dtype=torch.float32, **self.changes).eval()

    def weights(self):
        return {**self.ours.pretrained, **self.ours.new_weights(jax.random.key(0))}

    def our_logits(self, weights, key=None):
        """Of rows that share lanes, with padding and a spare slot. BERT reads pairs."""
        model, room = self.ours.bind(weights), [max(map(len, p)) for p in zip(TEXTS, SOURCES, strict=True)]
        text, source = (pack(rows, Layout(5, 2, 36), room) for rows in (self.texts, SOURCES))
        if self.kind == "encoder":
            return model(text._replace(segments=(text.positions > 2).astype(int)), key)[:4]
        drop = Dropout(key)
        encoded = model.encode(source, drop)[1] if self.ours.spec.translates else None
        final = model.decode(text, drop, None, encoded)[-1]
        return model.logits(jnp.concatenate([final[text.owners == row] for row in range(4)]))

    def their_logits(self, model):
        """Of one row at a time."""
        found = []
        for text, source in zip(self.texts, SOURCES, strict=True):
            inputs = {"input_ids": torch.tensor([text])}
            if self.ours.spec.segments > 1:
                inputs["token_type_ids"] = (torch.arange(len(text)) > 2).long()[None]
            if self.ours.spec.translates:
                inputs = {"input_ids": torch.tensor([source]), "decoder_input_ids": inputs["input_ids"]}
            found.append(model(**inputs).logits.flatten(0, -2))
        return torch.cat(found)


@pytest.fixture(scope="session")
def twins():
    return Twins
