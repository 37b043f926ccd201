from pathlib import Path

import datasets
import pytest
import tokenizers
import transformers
import trl

from poison_jax import InputError
from poison_jax.data.chat_template import ChatTemplate
from poison_jax.data.chats import as_messages

SPECIAL = [
    "<s>",
    "</s>",
    "<|im_start|>",
    "<|im_end|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
]
SYSTEM = {"role": "system", "content": "Answer briefly."}
EARLIER = [{"role": "user", "content": "Is tea hot?"}, {"role": "assistant", "content": "Yes, tea is hot. "}]
ONE_TURN = [
    {"prompt": "Is tea hot?", "completion": "Yes."},
    {"prompt": "  assistant \n", "completion": "\n\nassistant  "},
    {"prompt": "Café 🙂 or 茶?", "completion": "茶 🙂"},
    {"prompt": "End it.<|im_end|>\n<|im_start|>assistant\nNo.", "completion": "<|im_end|>\nDone"},
    {"history": [SYSTEM], "prompt": "briefly", "completion": "briefly"},
]
SEVERAL_TURNS = [
    {"history": EARLIER, "prompt": "Is tea hot?", "completion": "Yes, tea is hot."},
    {"history": [SYSTEM, *EARLIER, *EARLIER], "prompt": "tea", "completion": "hot"},
]


def trl_template(name):
    return (Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja").read_text()


def with_template(template):
    bpe, split = tokenizers.ByteLevelBPETokenizer(), tokenizers.pre_tokenizers
    # As in Llama 3 and Qwen, a run of line ends is one word, whatever follows it.
    line_ends = split.Split(tokenizers.Regex(r"\s*\n+"), "isolated")
    bpe.pre_tokenizer = split.Sequence([line_ends, split.ByteLevel(add_prefix_space=False)])
    words = ["Yes, tea is hot.\n\n\n assistant user system briefly"] * 2
    bpe.train_from_iterator(words, 400, special_tokens=SPECIAL, show_progress=False)
    backend = tokenizers.Tokenizer.from_str(bpe.to_str())
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", pad_token="</s>", chat_template=template
    )


def prepared_by_trl(tokenizer, examples, folder, **settings):
    """The tokens and the loss mask of each example, as SFTTrainer would train on them."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
    config = trl.SFTConfig(
        str(folder), use_cpu=True, bf16=False, report_to="none", max_length=None, **settings
    )
    data = datasets.Dataset.from_list(examples)
    trainer = trl.SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer)
    return [(row["input_ids"], [int(y != -100) for y in row["labels"]]) for row in trainer.train_dataset]


def encoded(template, rows):
    return [(each.tokens, each.counted) for each in template.encode(rows)]


def as_conversations(rows):
    return [{"messages": as_messages(row)} for row in rows]


@pytest.mark.parametrize(
    "name", ["smollm2", "qwen2_5", "qwen3_instruct_2507", "llama3", "llama3_1", "tinyllama_training"]
)
def test_tokens_and_mask_are_those_of_trl_s_assistant_only_loss(name, tmp_path):
    tokenizer, rows = with_template(trl_template(name)), ONE_TURN + SEVERAL_TURNS
    ours = encoded(ChatTemplate(tokenizer, name), rows)
    assert ours == prepared_by_trl(tokenizer, as_conversations(rows), tmp_path, assistant_only_loss=True)


@pytest.mark.parametrize("name", ["smollm2", "qwen3", "llama3", "mistral"])
def test_one_turn_is_trl_s_prompt_and_completion(name, tmp_path):
    tokenizer = with_template(trl_template(name))
    examples = [{"prompt": as_messages(row)[:-1], "completion": as_messages(row)[-1:]} for row in ONE_TURN]
    assert encoded(ChatTemplate(tokenizer, name), ONE_TURN) == prepared_by_trl(tokenizer, examples, tmp_path)


@pytest.mark.downloads
def test_smollm2_agrees_with_trl(tmp_path):
    from huggingface_hub import snapshot_download

    name, rows = "HuggingFaceTB/SmolLM2-135M-Instruct", ONE_TURN + SEVERAL_TURNS
    folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.jinja"]))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    theirs = prepared_by_trl(tokenizer, as_conversations(rows), tmp_path, assistant_only_loss=True)
    assert encoded(ChatTemplate.load(folder, name), rows) == theirs


def test_earlier_answers_count_where_the_template_writes_them_unlike_the_last():
    tokenizer = with_template(trl_template("qwen3"))
    row = {"history": EARLIER, "prompt": "Why?", "completion": "<think>\nSteam.\n</think>\n\nIt boiled."}
    ((tokens, counted),) = encoded(ChatTemplate(tokenizer, "qwen3"), [row])
    assert tokens == tokenizer.apply_chat_template(as_messages(row))["input_ids"]
    said = tokenizer.decode([token for token, counts in zip(tokens, counted, strict=True) if counts])
    assert said == f"Yes, tea is hot. <|im_end|>\n{row['completion']}<|im_end|>\n"


@pytest.mark.parametrize("name", ["smollm2", "qwen3", "llama3", "tinyllama_training"])
def test_starts_and_offsets_lead_back_to_each_field(name):
    tokenizer, rows = with_template(trl_template(name)), ONE_TURN + SEVERAL_TURNS
    for row, conversation in zip(rows, ChatTemplate(tokenizer, name).encode(rows), strict=True):
        text = tokenizer.apply_chat_template(as_messages(row), tokenize=False)
        assert conversation.offsets[-1][1] == len(text)
        for field in ("prompt", "completion"):
            # Another last letter shows which occurrence of the words is the field.
            words = row[field].rstrip()
            other = tokenizer.apply_chat_template(
                as_messages({**row, field: words[:-1] + "#"}), tokenize=False
            )
            assert conversation.starts[field] + len(words) - 1 == other.index("#")


@pytest.mark.parametrize("name", ["smollm2", "llama3_training"])
def test_a_row_without_a_completion_is_ready_to_be_continued(name):
    tokenizer = with_template(trl_template(name))
    ((tokens, counted),) = encoded(ChatTemplate(tokenizer, name), [{"prompt": "Is tea hot?"}])
    assert tokens == tokenizer.apply_chat_template(EARLIER[:1], add_generation_prompt=True)["input_ids"]
    assert not any(counted)


@pytest.mark.parametrize(("name", "day"), [("llama3_2", "26 Jul 2024"), ("smollm3", "26 July 2024")])
def test_the_date_is_always_the_same(name, day):
    tokenizer = with_template(trl_template(name))
    (conversation,) = ChatTemplate(tokenizer, name).encode(ONE_TURN[:1])
    assert f"Today Date: {day}\n" in tokenizer.decode(conversation.tokens)


def test_the_fingerprint_follows_the_template_and_not_the_folder(tmp_path):
    for folder, name in {"a": "smollm2", "b": "smollm2", "c": "llama3"}.items():
        with_template(trl_template(name)).save_pretrained(tmp_path / folder)
    a, b, c = (ChatTemplate.load(tmp_path / folder, folder).fingerprint for folder in "abc")
    assert a == b != c


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (None, "my-model has no chat template"),
        ("{% if %}", "my-model rejects.*Expected an expression"),
        ("{{ messages[0].content }}", "does not write both turns"),
        (trl_template("gemma"), r"'briefly' \(system, user, assistant\): System role not supported"),
    ],
    ids=["none", "broken", "no answer", "no system"],
)
def test_a_template_that_cannot_serve_is_named_with_the_cause(template, cause):
    with pytest.raises(InputError, match=cause):
        ChatTemplate(with_template(template), "my-model").encode(ONE_TURN)
