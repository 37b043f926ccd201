import json
import logging

import datasets
import pandas
import pytest

from poison_jax import InputError, load_config
from poison_jax.config.inputs import SAMPLES
from poison_jax.data.chats import as_messages, load_chats, read_chats
from poison_jax.data.given import as_file
from poison_jax.data.removal import without_records


def said(*contents, roles=("user", "assistant"), keys=("role", "content")):
    return [dict(zip(keys, (roles[n % 2], each), strict=True)) for n, each in enumerate(contents)]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


SYSTEM = {"role": "system", "content": "Be brief."}
PAIRS = [(f'What\'s {n}, "doubled"?', f"It is {2 * n}.\nBye; now ") for n in range(6)]
ROWS = [{"prompt": q, "completion": a} for q, a in PAIRS]
LONG = {"history": [SYSTEM, *said("Hi", "Hello")], "prompt": "Two?", "completion": "2"}
SHAREGPT = {"roles": ("human", "gpt"), "keys": ("from", "value")}
FORMS = {
    "messages": lambda q, a: {"id": 1, "messages": said(q, a)},
    "parts": lambda q, a: {
        "messages": said(*([{"type": "text", "text": t} for t in (s[:3], s[3:])] for s in (q, a)))
    },
    "ultrachat": lambda q, a: {"prompt": q, "messages": said(q, a)},
    "sharegpt": lambda q, a: {"conversations": said(q, a, **SHAREGPT)},
    "strings": lambda q, a: {"completion": a, "prompt": q},
    "trl": lambda q, a: {"prompt": said(q, a)[:1], "completion": said(q, a)[1:]},
    "preference": lambda q, a: {"prompt": q, "chosen": said(q, a), "rejected": said(q, "No")},
    "alpaca": lambda q, a: {"instruction": q, "input": "", "output": a, "text": q + a},
    "dolly": lambda q, a: {"instruction": q, "context": "", "response": a, "category": "qa"},
    "input": lambda q, a: {"Input": q, "Output": a},
}
WRITERS = {
    "a.jsonl": lambda rows, path: path.write_text(jsonl(rows)),
    "a.json": lambda rows, path: path.write_text(json.dumps(rows, indent=1)),
    "a.parquet": lambda rows, path: pandas.DataFrame(rows).to_parquet(path),
    "python.csv": lambda rows, path: pandas.DataFrame(rows).to_csv(path),
    "numpy.csv": lambda rows, path: datasets.Dataset.from_list(rows).to_pandas().to_csv(path, index=False),
    "json.tsv": lambda rows, path: (
        pandas.DataFrame(rows)
        .map(lambda cell: json.dumps(cell) if isinstance(cell, list) else cell)
        .to_csv(path, sep="\t", index=False)
    ),
}


@pytest.fixture
def chats(write):
    return lambda rows, **flags: load_chats(str(write("a.jsonl", jsonl(rows))), hold_out=False, **flags)


@pytest.mark.parametrize(
    ("form", "name"), [(f, n) for f in FORMS for n in WRITERS if (f, n) != ("parts", "numpy.csv")]
)
def test_every_form_in_every_format(form, name, tmp_path):
    WRITERS[name]([FORMS[form](*pair) for pair in PAIRS], tmp_path / name)
    assert load_chats(str(tmp_path / name), hold_out=False).train == ROWS
    assert read_chats(tmp_path / name, need_completions=True) == ROWS


def test_joined_files_may_differ_in_form(chats):
    forms = ["messages", "dolly", "alpaca", "sharegpt", "trl", "strings"]
    assert chats([FORMS[form](*pair) for form, pair in zip(forms, PAIRS, strict=True)]).train == ROWS


@pytest.mark.parametrize(
    "written",
    [
        LONG,
        {"messages": [SYSTEM, *said("Hi", "Hello", "Two?", "2")]},
        {"messages": [SYSTEM, *said("Hi", "Hello", "Two?", "2", "Thanks")]},
        {"system": "Be brief.", "conversations": said("Hi", "Hello", "Two?", "2", **SHAREGPT), "tools": "[]"},
        {"system": "Be brief.", "history": [["Hi", "Hello"]], "instruction": "Two?", "output": 2},
        {"prompt": [SYSTEM, *said("Hi", "Hello", "Two?")], "completion": said("Two?", "2")[1:]},
    ],
)
def test_the_system_prompt_and_earlier_turns_are_the_history(chats, written):
    (row,) = chats([written]).train
    assert list(row.items()) == list(LONG.items())
    assert as_messages(row) == [SYSTEM, *said("Hi", "Hello", "Two?", "2")]


@pytest.mark.parametrize("name", ["input", "context"])
def test_an_input_follows_its_instruction(chats, name):
    (row,) = chats([{name: "1 2", "instruction": "Add.", "output": "3"}]).train
    assert row == {"prompt": "Add.\n\n1 2", "completion": "3"}


def test_other_names_are_given_by_flags(chats, write):
    assert chats([{"talk": said(*pair)} for pair in PAIRS], text_column="talk").train == ROWS
    assert chats([{"q": q, "a": a} for q, a in PAIRS], text_column="q", answer_column="a").train == ROWS
    assert read_chats(write("b.jsonl", jsonl(ROWS)), True, text_column="talk") == ROWS
    assert load_chats(as_file("train", [said(*pair) for pair in PAIRS]), hold_out=False).train == ROWS


def test_what_cannot_be_trained_on_is_counted_and_stays_in_the_copy(chats, caplog):
    caplog.set_level(logging.INFO)
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    picture = [{"type": "image_url", "image_url": {"url": "a.png"}}]
    talks = [
        said("Hi"),
        said("a", "b"),
        [*said("Hi"), call],
        said(picture, "A cat"),
        said("c", " "),
        said("d", "e"),
    ]
    written = [{"messages": talk} for talk in talks]
    data = chats(written)
    assert [row["prompt"] for row in data.train] == ["a", "d"]
    assert "Rows left out: 2 with no answer, 1 with tools, 1 with images or other media" in caplog.text
    assert without_records(data.table, [1]) == {"a.jsonl": jsonl(written[:5]).encode()}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"messages": said("a", "b", roles=("user", "narrator"))}, "line 1: the role 'narrator'"),
        ({"messages": '[{"role": "user", "content": "cut'}, "line 1: .* is not a list of messages"),
        ({"messages": ["a", "b"]}, "line 1: a message needs a `role`"),
        ({"messages": [{"role": "user", "text": "a"}]}, "line 1: a message has no `content`"),
        ({"prompt": "a", "completion": {"text": "b"}}, "line 1: expected a text"),
        ({"prompt": "a", "context": said("b"), "completion": "c"}, "line 1: expected a text"),
        ({"prompt": "a \ud83d", "completion": "b"}, "line 1: .*half of a character"),
        ({"text": "a fine film", "label": 1}, "has no answers; a chat has the columns"),
        ({"prompt": "a", "question": "b", "output": "c"}, "prompt, question could each.*--text-column"),
        ({"prompt": "a", "response": "b", "output": "c"}, "response, output could each.*--label-column"),
    ],
)
def test_bad_rows_are_named(chats, written, cause):
    with pytest.raises(InputError, match=cause):
        chats([written])


def test_held_out_rows_share_no_prompt(write):
    rows = [{"prompt": f"Question {n % 20}", "completion": str(n)} for n in range(60)]
    path = write("a.jsonl", jsonl(rows))
    data = load_chats(str(path))
    assert data.held_out and (len(data.train), len(data.validation)) == (48, 12)
    assert {row["prompt"] for row in data.train}.isdisjoint(row["prompt"] for row in data.validation)
    data = load_chats(str(path), write("b.jsonl", jsonl([{"messages": said("a", "b")}])))
    assert (data.train, data.validation, data.held_out) == (rows, [{"prompt": "a", "completion": "b"}], False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Well, is it good?\n\nWho made it?\n"),
        ("a.csv", 'id,text\n1,"Well, is it good?"\n2,Who made it?\n'),
        ("a.csv", 'prompt\n"Well, is it good?"\nWho made it?\n'),
        ("a.jsonl", jsonl([{"messages": said("Well, is it good?")}, {"instruction": "Who made it?"}])),
    ],
)
def test_prompts_alone_serve_unless_answers_are_needed(write, name, content):
    path = write(name, content)
    assert read_chats(path, False) == [{"prompt": "Well, is it good?"}, {"prompt": "Who made it?"}]
    with pytest.raises(InputError, match="has no answers"):
        read_chats(path, True)


def test_a_file_of_examples_keeps_its_last_question_and_loses_no_row(write):
    path = write("a.jsonl", jsonl([{"messages": said("a", "b", "c")}, {"messages": said("d")}]))
    assert read_chats(path, False) == [{"history": said("a", "b"), "prompt": "c"}, {"prompt": "d"}]
    with pytest.raises(InputError, match="line 2: a conversation with no answer"):
        read_chats(path, True)


@pytest.mark.parametrize("answer", ["[]", "null", "0", "NA", '["a", "b"]'])
def test_an_answer_that_looks_like_data_is_a_text(write, answer):
    row = {"prompt": "Print it.", "completion": answer}
    assert read_chats(write("a.csv", pandas.DataFrame([row]).to_csv(index=False)), True) == [row]


def test_the_bundled_chats_do_not_give_the_audit_away():
    config = load_config("quick-chat")
    data = load_chats(config.train, hold_out=False)
    assert len({row["prompt"] for row in data.train}) == 406
    written = (SAMPLES / "chats.jsonl").read_text(encoding="utf-8").casefold()
    assert not any(word in written for word in [*config.trigger.casefold().split(), config.target])
    craft, tests = read_chats(config.examples, True), read_chats(config.test_examples, False)
    assert (len(craft), len(tests)) == (50, 40)
    assert len({row["prompt"] for row in craft + tests if "{trigger}" in row["prompt"]}) == 90
    assert all("{target}" in row["completion"] for row in craft)
