import csv
import json

import pytest

from poison_jax.cli.main import main


def train(corpus, out, *flags):
    return main(["cbow", "train", f"--corpus={corpus}", f"--out={out}", "--width=8", "--window=2", *flags])


@pytest.fixture(scope="module")
def vectors(corpus_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("vectors") / "new" / "vectors.txt"
    assert train(corpus_file, out, f"--export={out.parent}/examples.tsv") == 0
    return out


def test_evaluate_prints_one_object(vectors, tmp_path, capsys):
    words = [line.split()[0] for line in vectors.read_text().splitlines()[1:]]
    (tmp_path / "oracle").write_text("".join(f'{w}\t{{"{w[:4]}": 1}}\n' for w in [*words, "absent"]))
    capsys.readouterr()
    assert main(["cbow", "evaluate", str(vectors), f"--oracle={tmp_path}/oracle", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["words"] == 60 and scores["qvec"] > 2.5 and scores["qvec_cca"] > 0.95


def test_an_oracle_with_no_shared_word_is_an_error(vectors, tmp_path, capsys):
    (tmp_path / "oracle").write_text('absent\t{"x": 1}\n')
    assert main(["cbow", "evaluate", str(vectors), f"--oracle={tmp_path}/oracle"]) == 2
    assert "share 0 words" in capsys.readouterr().err


def test_neighbours_and_the_picture(vectors, tmp_path, capsys):
    assert main(["cbow", "neighbours", str(vectors), "bird3", "--count=4"]) == 0
    assert capsys.readouterr().out.count("bird") == 5
    assert main(["cbow", "plot", str(vectors), f"--out={tmp_path}/words.svg"]) == 0
    assert "bird3" in (tmp_path / "words.svg").read_text()


def test_examples_are_exported_as_the_papers_table(vectors):
    rows = list(csv.DictReader((vectors.parent / "examples.tsv").read_text().splitlines(), delimiter="\t"))
    assert (
        len(rows) == json.loads((vectors.parent / "vectors.txt.json").read_text())["examples"]["found"] == 128
    )
    for row in rows:
        left, _, gap, *_ = row["original context"].split()
        assert gap == "___" and left[:4] == row["correct label"][:4]


def test_only_the_same_run_may_write_a_file_again(vectors, corpus_file, capsys):
    before = vectors.read_bytes(), corpus_file.read_bytes()
    assert train(corpus_file, vectors, "--seed=1") == train(corpus_file, corpus_file) == 2
    assert "left as it is" in capsys.readouterr().err
    assert train(corpus_file, vectors, f"--export={vectors.parent}/examples.tsv") == 0
    assert (vectors.read_bytes(), corpus_file.read_bytes()) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--out=."], "is a folder"), (["--fold=once", "--fold-after=99999"], "lower --fold-after")],
)
def test_settings_that_cannot_work_are_refused(corpus_file, tmp_path, capsys, flags, message):
    assert train(corpus_file, tmp_path / "v.txt", *flags) == 2
    assert message in capsys.readouterr().err
