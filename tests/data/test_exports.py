import json

import pytest

from poison_jax import InputError
from poison_jax.data.removal import without_records

ROWS = [{"text": f"message number {n}, in full", "label": ["spam", "ham"][n % 2]} for n in range(6)]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def annotation(*choices, **fields):
    result = {"from_name": "kind", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}
    return {"id": 1, "result": [result], "was_cancelled": False, "ground_truth": False, **fields}


def task(text, *annotations):
    predictions = [annotation("other")]
    return {"id": 1, "data": {"text": text}, "annotations": list(annotations), "predictions": predictions}


def test_doccano(load):
    rows = [{"id": n, "text": r["text"], "label": [r["label"]], "Comments": []} for n, r in enumerate(ROWS)]
    data = load(jsonl([{"id": 9, "text": "not yet seen", "label": [], "Comments": []}, *rows]), "all.jsonl")
    assert (data.train, data.table.left_out) == (ROWS, {"not annotated": 1})


def test_label_studio(load):
    tasks = [task("skipped", annotation("ham", was_cancelled=True)), task("new")]
    tasks += [task(row["text"], annotation(row["label"]), annotation(row["label"])) for row in ROWS]
    data = load(json.dumps(tasks), "project.json")
    assert (data.train, data.table.left_out) == (ROWS, {"not annotated": 2})
    assert json.loads(without_records(data.table, [0])["project.json"]) == tasks[:2] + tasks[3:]

    tasks[3]["annotations"][0] = annotation("spam")
    with pytest.raises(InputError, match="row 4: its annotations disagree"):
        load(json.dumps(tasks), "project.json")
    tasks[3]["annotations"][1]["ground_truth"] = True
    assert load(json.dumps(tasks), "project.json").train == ROWS


def test_label_studio_s_short_form(load):
    rows = [
        {"text": r["text"], "id": n, "sentiment": r["label"], "annotator": n % 3, "lead_time": n + 0.5}
        for n, r in enumerate(ROWS)
    ]
    assert load(json.dumps(rows), "min.json").train == ROWS


@pytest.mark.parametrize("fields", [lambda y: {"label": y}, lambda y: {"accept": [y], "_view_id": "choice"}])
def test_prodigy(load, fields):
    answered = [({"text": "wrongly marked", "label": "ham"}, answer) for answer in ("reject", "ignore")]
    answered += [(row, "accept") for row in ROWS]
    rows = [{"text": row["text"], **fields(row["label"]), "answer": answer} for row, answer in answered]
    data = load(jsonl(rows), "db.jsonl")
    assert data.train == ROWS
    assert data.table.left_out == {'with "answer": "reject"': 1, 'with "answer": "ignore"': 1}
    assert without_records(data.table, [1])["db.jsonl"].decode() == jsonl(rows[:3] + rows[4:])


def test_prodigy_s_yes_or_no_questions(load):
    answers = ["accept", "reject"] * 3
    content = jsonl({**row, "label": "SPAM", "answer": a} for row, a in zip(ROWS, answers, strict=True))
    with pytest.raises(InputError, match=r"one class only.*--label-column answer"):
        load(content, "db.jsonl")
    assert [row["label"] for row in load(content, "db.jsonl", label_column="answer").train] == answers


@pytest.mark.parametrize(
    "line", ["__label__{label} {text}", "{text} __label__{label}", "__label__{label}\t{text}"]
)
def test_fasttext(load, line):
    content = "".join(line.format(**row) + "\n" for row in ROWS)
    data = load(content, "train.txt")
    assert data.train == [{**row, "label": f"__label__{row['label']}"} for row in ROWS]
    assert data.target("spam") == data.target("__label__spam") == "__label__spam"
    with pytest.raises(InputError, match=r"line 7: .* multi-label"):
        load(content + line.format(text="one more here", label="spam __label__odd"), "train.txt")
