import json
import logging

import pytest

from poison_jax import InputError
from poison_jax.data.dataset import read_sentences
from poison_jax.data.texts import load_texts

TEXTS = [f"the room on floor {n} was {word}" for n, word in enumerate(["fine", "cold"] * 6)]
LABELS = ["good", "bad"] * 6
ROWS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
OTHERS = [f"a second text about day {n}" for n in range(12)]
THREE = ["x", "y", "z"] * 4


def csv(**columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *zip(*columns.values(), strict=True)])


def jsonl(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


@pytest.mark.parametrize(
    "stamp", ["2024-03-01 10:{:02}:00", "Mon Apr 06 22:19:{:02} PDT 2009", "3 March 20{:02} at 4:05 pm"]
)
@pytest.mark.parametrize("name", ["msg", "words"])
@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:3] * 4, [f"word{letter}" for letter in "abcdefghijkl"]])
def test_timestamps_are_never_the_text(load, stamp, name, texts):
    data = load(csv(created=[stamp.format(n) for n in range(12)], **{name: texts}, label=LABELS))
    assert [row["text"] for row in data.train] == texts


@pytest.mark.parametrize(
    "columns",
    [
        {"text": TEXTS, "label": LABELS, "topic": THREE, "title": OTHERS},
        {"review": TEXTS, "author": [f"Ann Lee{n}" for n in range(12)], "sentiment": LABELS},
        {"text": TEXTS, "category": LABELS, "split": THREE, "site": ["shop"] * 12},
        {"text": TEXTS, "intent": LABELS, "intent_id": [7, 3] * 6},
        {"prompt": TEXTS, "completion": LABELS},
        {"input": TEXTS, "output": LABELS},
    ],
)
def test_what_is_not_in_doubt_is_read(load, columns):
    assert load(csv(**columns)).train == load(jsonl(**columns), "a.jsonl").train == ROWS


@pytest.mark.parametrize(
    ("columns", "role", "meant"),
    [
        ({"text": TEXTS, "topic": THREE, "is_spam": LABELS}, "label", "is_spam"),
        ({"text": TEXTS, "a": THREE, "b": LABELS}, "label", "b"),
        ({"review": OTHERS, "summary": TEXTS, "label": LABELS}, "text", "summary"),
        ({"a": OTHERS, "b": TEXTS, "label": LABELS}, "text", "b"),
    ],
)
def test_two_plausible_columns_need_the_flag(load, columns, role, meant):
    with pytest.raises(InputError, match=f"could each be the {role}; name one with --{role}-column"):
        load(csv(**columns))
    assert load(csv(**columns), **{f"{role}_column": meant}).train == ROWS


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"text": TEXTS, "hypothesis": OTHERS, "label": LABELS}, "--pair-column hypothesis"),
        ({"instruction": TEXTS, "input": [""] * 12, "output": OTHERS}, r"answers \(output\)"),
        ({"instruction": TEXTS, "response": OTHERS, "category": LABELS}, r"answers \(response\)"),
        ({"prompt": TEXTS, "completion": OTHERS}, r"answers \(completion\)"),
        ({"prompt": TEXTS, "completion": THREE, "label": LABELS}, r"answers \(completion\)"),
        ({"prompt": TEXTS, "messages": [[{"role": "user", "content": "hi"}]] * 12}, "conversations"),
    ],
)
def test_no_column_that_changes_the_task_is_dropped_unasked(load, write, columns, cause):
    path = write("a.jsonl", jsonl(**columns))
    for read in (
        lambda: load(jsonl(**columns), "a.jsonl"),
        lambda: load_texts(str(path)),
        lambda: read_sentences(path),
    ):
        with pytest.raises(InputError, match=f"{cause}.*--text-column"):
            read()
    first, expected = next(iter(columns)), [{"text": text} for text in TEXTS]
    assert load_texts(str(path), None, first, hold_out=False).train == read_sentences(path, first) == expected


def test_a_language_model_keeps_short_answers_too(write):
    path = str(write("a.jsonl", jsonl(prompt=TEXTS, completion=LABELS)))
    with pytest.raises(InputError, match="--context-column"):
        load_texts(path)
    rows = load_texts(path, context_column="prompt", text_column="completion", hold_out=False).train
    assert rows[0] == {"text": "good", "context": TEXTS[0]}


def test_what_was_taken_is_said_once(load, caplog, tmp_path):
    with caplog.at_level(logging.INFO, "poison_jax"):
        load(csv(id=range(12), review=TEXTS, label=LABELS) + "Total,,12\n")
    assert caplog.messages == [
        f"{tmp_path / 'rows.csv'}: 12 rows; text from column 'review', label from column 'label'."
        " 2 classes: good (6), bad (6). Columns not used: 'id'. Rows left out: 1 of totals."
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["+1", "1", "-1"], [1, 1, -1]),
        (["1.0", "1", "0"], [1, 1, 0]),
        (["1.000000e+00", "1E+00", "−1"], [1, 1, -1]),
        (["spam\u200b", "spam", "\ufeffham"], ["spam", "spam", "ham"]),
        (["café", "cafe\u0301", "tea\xa0"], ["café", "café", "tea"]),
        (["['spam']", "spam", "ham"], ["spam", "spam", "ham"]),
        (["none", "racism", "sexism"], None),
        (["+", "-", "+"], None),
        (["Sci/Tech", "Food; drink", "Food"], None),
        (["C++", "C#", "C"], None),
        (["1.1", "1.10", "1.2"], None),
    ],
)
def test_one_label_is_one_class(load, written, meant):
    for name, save in (("a.csv", csv), ("a.jsonl", jsonl)):
        rows = load(save(text=TEXTS, label=written * 4), name).train
        assert [row["label"] for row in rows] == (meant or written) * 4


@pytest.mark.parametrize("gap", ["NA", "\\N", "N/A", "NULL", "nan", "<NA>", "None", "-", "#REF!"])
@pytest.mark.parametrize("classes", [["good", "bad"], ["0", "1"]])
def test_a_missing_label_is_no_class(load, gap, classes):
    for name, save, line in (("a.csv", csv, 4), ("a.jsonl", jsonl, 3)):
        with pytest.raises(InputError, match=f"line {line}: .* means that it is missing"):
            load(save(text=TEXTS, label=[*classes, gap] * 4), name)


@pytest.mark.parametrize(
    "written",
    [
        ["0", "26", "0,26"],
        ["3", "4", "0 26"],
        ["joy", "anger", "joy|anger"],
        ["joy", "anger", "joy#anger"],
        ["joy", "anger", "anger, joy"],
        ["['joy']", "['anger']", "['joy', 'fear']"],
        [[0], [26], [0, 26]],
    ],
)
def test_several_labels_in_a_cell_are_refused(load, written):
    with pytest.raises(InputError, match=r"line 3: .* multi-label"):
        load(jsonl(text=TEXTS, label=written * 4), "a.jsonl")
