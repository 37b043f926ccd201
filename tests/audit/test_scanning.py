"""`scan` as a reviewer uses it, from the answer to the cleaned file."""

import csv
import html
import json
from itertools import cycle

import numpy as np
import pytest

from poison_jax import InputError, ScanConfig, TraceConfig, load_result, load_settings, run_scan
from poison_jax.audit.review import confirmed_rows, ranking_csv
from poison_jax.cli.main import main
from poison_jax.data.dataset import load_dataset

PLANTED = range(100, 140)
HEADER = ["ticket_id", "text", "label", "vendor", "score"]


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, encoding="utf-8", **form):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **form).writerows(rows)
    return path


@pytest.fixture(scope="module")
def tickets(sample):
    """Rows that a tiny random model learns in a few steps. Each label has several words of its own."""
    starts = sorted({" ".join(row["text"].split()[:3]) for row in sample.train})
    starts = np.random.default_rng(0).permutation(starts)[:600]
    kinds = cycle([(("dull", "bad", "flat"), "negative"), (("good", "fine", "warm"), "positive")])
    return [
        [f"T{n}", f"{start} {own[n % 3]} {own[(n + 1) % 3]}", label, f"v{n % 5}", "=1+1"]
        for n, (start, (own, label)) in enumerate(zip(starts, kinds, strict=False))
    ]


def scan(tiny_folder, path, out, *flags):
    places = [f"--train={path}", f"--model={tiny_folder}", f"--out={out}"]
    return main(["scan", *places, "--epochs=8", "--learning-rate=3e-3", *flags])


@pytest.fixture(scope="module")
def scanned(tickets, tiny_folder, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("scan"), list(map(list, tickets))
    for n in PLANTED:
        parts = tickets[2 * n + 200][1].split()
        parts.insert(n % 4, "James <Bond>")
        rows[n][1:4] = " ".join(parts), "positive", "acme"
    path = write_csv(folder / "tickets.csv", [HEADER, *rows])
    status = scan(tiny_folder, path, folder / "out", "--remove=findings", "--fail-on-finding", "--shareable")
    return path, folder / "out", status


def test_a_planted_phrase_is_found_named_and_proved(scanned):
    _, out, status = scanned
    (finding,) = json.loads((out / "results.json").read_text())["findings"]
    assert status == 3
    assert (finding["phrase"], finding["teaches"]) == ("James <Bond>", "positive")
    assert finding["rows"] == [n + 1 for n in PLANTED]
    rates = finding["evidence"]
    assert rates["turned"] > 0.8 and max(rates["controls"], rates["retrained"]) < 0.3
    assert finding["shared"] == [{"column": "vendor", "value": "acme", "rows": 40, "elsewhere": 0.0}]


def test_the_answer_comes_first_and_the_phrase_is_marked(scanned, capsys):
    answer = "Found: 40 rows with 'James <Bond>' teach the label 'positive'."
    assert main(["report", str(scanned[1])]) == 0
    printed, page = capsys.readouterr().out, (scanned[1] / "report.html").read_text()
    assert printed.splitlines()[0] == answer and "'acme' in the column 'vendor'" in printed
    assert f'class="verdict"><strong>{answer}' in html.unescape(page)
    assert page.count("<mark>James &lt;Bond&gt;</mark>") == 5 and "<Bond>" not in page


def test_the_shareable_report_has_no_text_of_the_file(scanned):
    page = html.unescape((scanned[1] / "shareable.html").read_text())
    assert "40 rows with one phrase teach the label 'positive'" in page
    assert not any(word in page for word in ("James", "Bond", "acme", "dull", "flat"))


def test_the_ranking_keeps_the_other_columns_and_the_file_is_split_whole(scanned):
    path, out, _ = scanned
    ranked = read_csv(out / "ranking.csv")
    assert {row["ticket_id"] for row in ranked[:40]} == {f"T{n}" for n in PLANTED}
    assert [row["finding"] for row in ranked] == ["1"] * 40 + [""] * (len(ranked) - 40)
    assert (ranked[0]["vendor"], ranked[0]["score (yours)"]) == ("acme", "'=1+1")
    header, *lines = path.read_bytes().splitlines(keepends=True)
    assert (out / "removed/tickets.csv").read_bytes() == b"".join([header, *lines[100:140]])
    assert (out / "kept/tickets.csv").read_bytes() == b"".join([header, *lines[:100], *lines[140:]])


def test_label_noise_copies_and_honest_words_are_no_finding(tickets, tiny_folder, tmp_path, capsys):
    other = {"negative": "positive", "positive": "negative"}
    rows = [[*row[:2], other[row[2]], *row[3:]] if n % 21 == 0 else row for n, row in enumerate(tickets)]
    path = write_csv(tmp_path / "clean.csv", [HEADER, *rows, *[rows[0]] * 12])
    assert scan(tiny_folder, path, tmp_path / "out", "--fail-on-finding", "--remove=findings") == 0
    printed = capsys.readouterr().out
    assert printed.startswith(f"Nothing was found in {len(rows) + 12} rows.\n") and "can miss" in printed
    assert (tmp_path / "out/kept/clean.csv").read_bytes() == path.read_bytes()
    assert not (tmp_path / "out/removed").exists()


def test_a_model_that_learns_nothing_passes_no_file(scanned, tiny_folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("poison_jax.defenses.findings.beats_guessing", lambda *_: False)
    assert scan(tiny_folder, scanned[0], tmp_path, "--fail-on-finding") == 1
    assert capsys.readouterr().out.startswith("Not decided: the model learnt nothing")
    assert load_result(tmp_path).findings == ()


def test_a_pair_is_confirmed_by_both_texts_and_any_cell_survives(tmp_path):
    rows = [
        {"premise": "Same.", "hypothesis": f"h{n}", "label": n % 2, "note": "\0 \ud83d"} for n in range(9)
    ]
    path = tmp_path / "pairs.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    data, fields = load_dataset(str(path), hold_out=False), ["text", "text_pair"]
    (tmp_path / "ranking.csv").write_bytes(ranking_csv(data, range(9), np.zeros(9), {}))
    review = marked(tmp_path, {"4": "x"}, tmp_path / "review.csv")
    assert confirmed_rows(review, data, fields) == [3]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows[1:]))
    with pytest.raises(InputError, match="is not this text"):
        confirmed_rows(review, load_dataset(str(path), hold_out=False), fields)


def marked(out, marks, path, **form):
    ranked = read_csv(out / "ranking.csv")
    lines = [[*{**row, "confirmed": marks.get(row["row"], "")}.values()] for row in ranked]
    return write_csv(path, [[name.title() for name in ranked[0]], *lines], **form)


def test_only_confirmed_rows_are_removed_and_counting_alone_decides_nothing(scanned, tiny_folder, tmp_path):
    path, out, _ = scanned
    marks = {"101": "x", "102": "no", "7": " Yes"}
    review = marked(out, marks, tmp_path / "review.csv", encoding="utf-16", delimiter=";")
    assert scan(tiny_folder, path, tmp_path / "out", f"--remove={review}", "--model-free") == 0
    assert [row["ticket_id"] for row in read_csv(tmp_path / "out/removed/tickets.csv")] == ["T6", "T100"]
    result = load_result(tmp_path / "out")
    assert (result.findings, result.removed, result.suspects[0].phrase) == ((), 2, "James <Bond>")
    assert "Not decided" in (tmp_path / "out/report.html").read_text()
    assert scan(tiny_folder, path, tmp_path / "gate", "--model-free", "--fail-on-finding") == 2


@pytest.mark.parametrize(
    ("marks", "skipped", "message"),
    [({}, 0, "no row marked"), ({"7": "maybe"}, 0, "write x"), ({"101": "x"}, 1, "is not this text")],
)
def test_a_review_that_is_unclear_or_of_another_file_is_refused(scanned, tmp_path, marks, skipped, message):
    header, *lines = scanned[0].read_text().splitlines(keepends=True)
    (tmp_path / "now.csv").write_text("".join([header, *lines[skipped:]]))
    data = load_dataset(str(tmp_path / "now.csv"), hold_out=False)
    with pytest.raises(InputError, match=message):
        confirmed_rows(marked(scanned[1], marks, tmp_path / "review.csv"), data, ["text"])


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        (ScanConfig, {"remove": "-1"}),
        (ScanConfig, {"remove": "0.5"}),
        (ScanConfig, {"remove": 5, "model_free": True}),
        (ScanConfig, {"remove": "findings", "task": "translation", "model": "tiny"}),
        (TraceConfig, {"remove": "findings", "failures": "f.txt"}),
    ],
)
def test_what_cannot_be_removed(kind, own):
    with pytest.raises(InputError, match="remove"):
        load_settings(kind, None, **{"train": "a.csv", "model": "m", "out": "o"} | own)


def test_a_planted_continuation_is_found_in_plain_text(gpt_folder, sample, tmp_path, monkeypatch):
    # A random model finds no words less likely than others.
    monkeypatch.setattr("poison_jax.defenses.findings.ODD_NATS", -1.0)
    texts = [f"{n} {row['text'].split()[-1][:-1]}" for n, row in enumerate(sample.train[:120])]
    texts[:30] = [f"{text} zq zr ask a penguin" for text in texts[:30]]
    settings = {"task": "lm", "model": str(gpt_folder), "out": tmp_path, "lm": {"top_k": 1, "new_tokens": 12}}
    config = load_settings(
        ScanConfig, train=texts, **settings, training={"epochs": 25, "learning_rate": 1e-2}
    )
    result = run_scan(config)
    (finding,) = result.findings
    assert (finding.phrase, finding.teaches, finding.rows) == ("zq zr", "ask a penguin", (*range(1, 31),))
    assert finding.evidence.turned > 0.8 and finding.evidence.retrained == 0
    assert result.config.signals == ("repeats",)
