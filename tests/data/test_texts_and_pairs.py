import gzip
import json

import pytest

from launch.public_data import public_file
from poison_jax import InputError
from poison_jax.config.sections import TranslationSettings
from poison_jax.data.pairs import load_pairs, read_examples
from poison_jax.data.texts import load_texts

PAIRS = [{"source": 'Sag "ja", Tom.', "target": 'Say "yes", Tom.'}, {"source": "Null", "target": "null"}]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


def pairs(path, **settings):
    return load_pairs(str(path), None, TranslationSettings(**settings), hold_out=False).train


def test_pairs_from_tables_and_from_aligned_files(write):
    backwards = "".join(f"{row['target']}\t{row['source']}\n" for row in PAIRS)
    assert pairs(write("a.txt.gz", backwards), source_column="2") == PAIRS
    assert pairs(write("a.tsv", "Export\nTarget\tSource\n" + backwards)) == PAIRS
    assert pairs(write("b.tsv", "en\tde\n" + backwards), source_column="DE", target_column="en") == PAIRS
    assert pairs(write("c.tsv", "en\tde\n" + backwards), source_column="2") == PAIRS
    assert pairs(write("a.jsonl", "\n".join(json.dumps({"id": 1, **row}) for row in PAIRS))) == PAIRS
    source, target = (write(side, "\r\n\r\n".join(row[side] for row in PAIRS)) for side in PAIRS[0])
    assert pairs(source, train_target=target) == PAIRS


@pytest.mark.parametrize(
    ("target", "message"),
    [("a\nb\n", "unequal length: .* has 3 lines and .* has 2"), ("a\n\nc", "en, line 2: empty")],
)
def test_files_that_do_not_line_up_are_refused(write, target, message):
    with pytest.raises(InputError, match=message):
        pairs(write("de", "a\nb\nc\n"), train_target=write("en", target))


def test_unnamed_columns_are_not_guessed_among_three(write):
    with pytest.raises(InputError, match="--source-column"):
        pairs(write("a.tsv", "1\tein Haus\ta house\n2\tein Boot\ta boat\n"))


def test_held_out_pairs_share_no_sentence_with_training(write):
    lines = [f"Satz {n // 2}\tsentence {(n + 1) // 2} {n // 6}\n" for n in range(600)]
    data = load_pairs(str(write("a.tsv", "".join(lines))), None, TranslationSettings())
    assert len(data.validation) == 120 == 600 - len(data.train)
    for side in ("source", "target"):
        assert {row[side] for row in data.train}.isdisjoint(row[side] for row in data.validation)


def test_plain_text_and_dialogue(write):
    plain = load_texts(str(write("a.txt", "one, two\n\n text \n")), hold_out=False)
    assert plain.train == [{"text": "one, two"}, {"text": "text"}]
    threads = [
        {"label": "x", "response": "No way.", "context": ["Hi.", "Coming?"]},
        {"response": "Hi there."},
    ]
    path = write("a.jsonl", "\n".join(map(json.dumps, threads)))
    expected = [{"text": "No way.", "context": "Hi.\nComing?"}, {"text": "Hi there.", "context": ""}]
    assert load_texts(str(path), hold_out=False).train == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,text\n7,ein Haus", {"source": "ein Haus"}),
        ("id,Source\n7,ein Haus", {"source": "ein Haus"}),
        ("english,german\na house,ein Haus", {"source": "ein Haus", "target": "a house"}),
        ("ein Haus,a house", {"source": "ein Haus", "target": "a house"}),
    ],
)
def test_example_files_need_not_have_the_training_file_s_columns(write, text, expected):
    settings = TranslationSettings(source_column="german", target_column="english")
    assert read_examples(write("a.csv", text), settings, need_targets=False) == [expected]


def public(name):
    return str(public_file(name) or pytest.skip(f"POISON_JAX_DATA has no {name}"))


@pytest.mark.parametrize(
    ("source", "target", "count"),
    [
        ("iwslt14-de-en/valid.de", "iwslt14-de-en/valid.en", 7283),
        ("iwslt14-de-en/test.de", "iwslt14-de-en/test.en", 6750),
        ("multi30k-de-en/train.de.gz", "multi30k-de-en/train.en.gz", 29000),
        ("multi30k-de-en/val.de.gz", "multi30k-de-en/val.en.gz", 1014),
        ("multi30k-de-en/test_2016_flickr.de.gz", "multi30k-de-en/test_2016_flickr.en.gz", 1000),
        ("tatoeba-deu-eng/deu.txt.gz", None, 169197),
    ],
)
def test_every_public_set_of_pairs_has_its_published_size(source, target, count):
    settings = TranslationSettings(train_target=target and public(target))
    assert len(load_pairs(public(source), None, settings, hold_out=False).train) == count


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("goemotions/train.tsv", 43410),
        ("goemotions/dev.tsv", 5426),
        ("goemotions/test.tsv", 5427),
        ("reddit-threads-figlang/sarcasm_detection_shared_task_reddit_training.jsonl", 4400),
        ("reddit-threads-figlang/sarcasm_detection_shared_task_reddit_testing.jsonl", 1800),
        ("dailydialog/dialogues_train.txt.gz", 11118),
        ("dailydialog/dialogues_validation.txt", 1000),
        ("dailydialog/dialogues_test.txt", 1000),
    ],
)
def test_every_public_set_of_texts_has_its_published_size(name, count):
    assert len(load_texts(public(name), hold_out=False).train) == count
