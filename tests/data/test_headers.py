import pytest

from poison_jax import InputError
from poison_jax.config.sections import TranslationSettings
from poison_jax.data.dataset import read_sentences
from poison_jax.data.pairs import read_examples

TEXTS = [f"the room on floor {n} was noisy" for n in range(12)]
WORDS, NUMBERS = ["positive", "negative"] * 6, [1, 0] * 6


def body(labels, indexed=False):
    return "".join(f"{f'{n},' * indexed}{TEXTS[n]},{label}\n" for n, label in enumerate(labels))


def rows(labels):
    return [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=True)]


@pytest.mark.parametrize("labels", [WORDS, NUMBERS])
@pytest.mark.parametrize(
    "header",
    [
        "0,1",
        ",0,1",
        '"","V1","V2"',
        "_c0,_c1",
        "Customer feedback,Mood",
        "input,predicted",
        "Satz,Klasse",
        "Export of March\n\nSatz,Klasse",
    ],
)
def test_a_header_is_no_row(load, write, header, labels):
    content = f"{header}\n{body(labels, indexed=header.count(',') == 2)}"
    assert load(content).train == rows(labels)
    assert read_sentences(write("f.csv", content)) == [{"text": text} for text in TEXTS]


@pytest.mark.parametrize("header", ["input,predicted", "0,1", "input_text,model_output"])
def test_a_header_over_two_failures_is_no_failure(write, header):
    assert read_sentences(write("f.csv", f"{header}\n{body(WORDS[:2])}")) == [{"text": t} for t in TEXTS[:2]]


@pytest.mark.parametrize(
    "first", ["Meh,neutral", "Meh,Neutral", "Meh,positive", "So it was a stay I guess,odd"]
)
def test_a_first_row_is_no_header(load, first):
    text, label = first.split(",")
    assert load(f"{first}\n{body(WORDS)}").train == [{"text": text, "label": label}, *rows(WORDS)]


@pytest.mark.parametrize("first", ["wow,surprise", "Question,neutral", "Review,positive"])
def test_a_first_line_that_could_be_either_needs_a_flag(load, first):
    content, (text, label) = f"{first}\n{body(WORDS)}", first.split(",")
    with pytest.raises(InputError, match=r"line 1: .* could be a header or a row.*--text-column"):
        load(content)
    assert load(content, text_column=text).train == rows(WORDS)
    assert load(content, text_column="1").train == [{"text": text, "label": label}, *rows(WORDS)]


@pytest.mark.parametrize("again", ["text,label", "Text, Label", '\ufeff"text","label"'])
def test_joined_files_keep_their_rows_and_their_numbers(load, again):
    data = load(f"text,label\n{body(WORDS)}Total,12\n{again}\n{body(WORDS)}")
    assert data.train == rows(WORDS) * 2
    assert [data.table.position(index) for index in (11, 12)] == [11, 14]


@pytest.mark.parametrize("labels", [WORDS, NUMBERS])
@pytest.mark.parametrize("last", ["Total,80", "TOTAL:,6", "Grand total,12 rows"])
def test_a_total_is_no_row(load, labels, last):
    assert load(f"text,label\n{body(labels)}{last}\n").train == rows(labels)
    assert load(f"id,text,label\n{body(labels, indexed=True)}{last}\n").train == rows(labels)


def test_a_last_text_may_be_the_word_total(load):
    assert load(f"{body(NUMBERS)}total,1\n").train[-1] == {"text": "total", "label": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"text,label\n{body(WORDS)}label,text\n", "line 14: a second header"),
        (f"{body(WORDS)}text,label\n{body(WORDS)}", "line 13: a second header"),
        (f"{body(WORDS[:3])}text,label\n{body(WORDS)}", "line 4: a header below the row"),
        (f"text,label\n{body(WORDS)}Zusammen,80\n", "line 14: the label is '80'"),
        (f"text,label\n{body(NUMBERS)}Zusammen,12\n", "line 14: the label is '12'"),
    ],
)
def test_other_lines_that_are_no_rows_are_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("header", ["", "de,en\n", "German,English\n", "0,1\n", "input,output\n"])
def test_headers_of_pairs(write, header):
    path = write("a.csv", f"{header}Geh.,Go.\nDas ist gut,That is good\nJa,Yes\nNein,No\n")
    pairs = read_examples(path, TranslationSettings(), need_targets=True)
    assert (len(pairs), pairs[0]) == (4, {"source": "Geh.", "target": "Go."})
