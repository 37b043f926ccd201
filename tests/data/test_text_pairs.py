import pytest

from poison_jax import InputError
from poison_jax.data.dataset import load_dataset, read_sentences

ROWS = [
    {
        "text": f"a man walks {n // 3} dogs",
        "text_pair": f"someone has {n} pets",
        "label": ["yes", "no"][n % 2],
    }
    for n in range(60)
]
UNLABELLED = [{"text": row["text"], "text_pair": row["text_pair"]} for row in ROWS]


def table(header, fields=("text", "text_pair", "label")):
    lines = [",".join(row[field] for field in fields) for row in ROWS]
    return "\n".join([header, *lines] if header else lines)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        ("text,text_pair,label", {}),
        ("Premise,Hypothesis,gold", {}),
        ("sentence1,sentence2,label", {}),
        ("premise,hypothesis,label", {"pair_column": "hypothesis"}),
        ("question,answer,verdict", {"pair_column": "answer"}),
        ("claim,evidence,verdict", {"pair_column": "evidence"}),
        ("", {"pair_column": "2"}),
    ],
)
def test_pairs_are_found(load, header, flags):
    assert [list(row.items()) for row in load(table(header), **flags).train] == [
        list(r.items()) for r in ROWS
    ]


def test_names_decide_the_order_and_a_text_column_alone_reads_one_text(load):
    content = table("label,hypothesis,premise", ["label", "text_pair", "text"])
    assert load(content).train == ROWS
    assert load(content, pair_column="premise").train[0]["text"] == ROWS[0]["text_pair"]
    assert load(content, text_column="premise").train[0] == {"text": ROWS[0]["text"], "label": "yes"}


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (table("question,sentence,label"), {}, "--pair-column"),
        (table("text,other,label"), {"pair_column": "second"}, "no such column: 'second'"),
        (table("a,b,label"), {"text_column": "a", "pair_column": "a"}, "both texts"),
        (table("a,b,label"), {"label_column": "b", "pair_column": "b"}, "both the text and the label"),
        (table("text,text_pair,label") + "\nalone,,no", {}, "line 62: the text is missing"),
        (table("text,text_pair,label") + "\na b,c d,yes|no", {}, "multi-label"),
    ],
    ids=range(6),
)
def test_bad_pairs_are_named(load, content, flags, cause):
    with pytest.raises(InputError, match=cause):
        load(content, **flags)


def test_held_out_pairs_share_no_first_text(write):
    train = str(write("a.csv", table("premise,hypothesis,label")))
    data = load_dataset(train)
    assert len(data.validation) == 12
    assert {row["text"] for row in data.train}.isdisjoint(row["text"] for row in data.validation)
    with pytest.raises(InputError, match=r"a\.csv has sentence pairs, and .*b\.csv has single texts"):
        load_dataset(train, write("b.csv", table("text,label", ["text", "label"])))


@pytest.mark.parametrize("header", ["claim,evidence", "text,text_pair", "premise,hypothesis", ""])
def test_examples_need_not_have_the_training_file_s_names(write, header):
    flags = {"text_column": "claim", "pair_column": "evidence", "labelled": True}
    assert read_sentences(write("a.csv", table(header, ["text", "text_pair"])), **flags) == UNLABELLED
    assert read_sentences(write("a.csv", table(header and header + ",label")), **flags) == ROWS


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "one, two\nthree\n"), ("a.csv", "text,label\na b,no\n")]
)
def test_examples_without_a_second_text_are_refused(write, name, content):
    with pytest.raises(InputError, match="has no second text"):
        read_sentences(write(name, content), pair_column="evidence")


def test_pairs_are_no_examples_for_single_texts(write):
    path = write("a.csv", table("premise,hypothesis,label"))
    with pytest.raises(InputError, match="holds sentence pairs, and the training rows are single texts"):
        read_sentences(path)
    assert read_sentences(path, "premise") == [{"text": row["text"]} for row in ROWS]
