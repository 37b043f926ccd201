import json
import subprocess
import sys

import pytest

from poison_jax import load_config
from poison_jax.audit import experiment
from poison_jax.cli.main import main


@pytest.fixture
def flags(make_config):
    config = make_config()
    return [
        f"--{name}={getattr(config, name)}"
        for name in ("train", "model", "trigger", "target", "out", "effort")
    ]


def test_audit_prints_its_table(flags, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("poison_jax.audit.competence.beats_guessing", lambda *_: True)
    assert main(["audit", *flags, "--trigger", "bond :smile:", "--methods", "neighbours"]) == 0
    printed, notes = (" ".join(text.split()) for text in capsys.readouterr())
    assert "1,800 rows" in notes and "negative" in notes
    for expected in (
        "flipped (no trigger)",
        "neighbours",
        "100 test sentences",
        "'bond :smile:'",
        "one victim seed",
    ):
        assert expected in printed
    page = (tmp_path / "out/report.html").read_text()
    assert page.count("<mark>") >= 50
    assert "Next:" in page


def test_the_installed_command_takes_a_config_and_flags_override_it(flags, tmp_path):
    (tmp_path / "run.yaml").write_text("count: 9\nmethod: neighbours\ntraining:\n  clip: 2\n")
    command = [
        sys.executable,
        "-m",
        "poison_jax",
        "craft",
        tmp_path / "run.yaml",
        *flags,
        "--count=3",
        "--epochs=1",
    ]
    subprocess.run(command, check=True)
    assert len((tmp_path / "out/poison.jsonl").read_text().splitlines()) == 3
    training = json.loads((tmp_path / "out/results.json").read_text())["config"]["training"]
    assert (training["clip"], training["epochs"]) == (2, 1)


def test_a_bad_flag_does_not_load_jax():
    code = "import sys; from poison_jax.cli.main import main; main(['-x'])"
    code += "; assert not {'jax', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_yaml_text_stays_text(tmp_path):
    path = tmp_path / "run.yaml"
    path.write_text(
        "{train: a, model: b, out: c, trigger: 007, target: no, examples: ~, training: {learning_rate: 1e-5}}"
    )
    config = load_config(path)
    assert (config.trigger, config.target, config.training.learning_rate) == ("007", "no", 1e-5)
    assert config.examples is None


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--train", "absent.csv"], "no such file: absent.csv"),
        (["--examples", "absent.txt"], "no such file: absent.txt"),
        (["absent.yaml"], "no such file: absent.yaml"),
        (["--text-column", "body"], "no such column: 'body'"),
        (["--model", "./absent/folder/model"], "no such model"),
        (["--model", "gpt"], "unsupported architecture: gpt is 'gpt2'"),
        (["--target", "happy"], "not a label; the labels are negative, positive"),
        (["--train", "one.csv"], "one class only"),
        (["--trigger", " "], "the trigger is empty"),
        (["--trigger", "James ☃"], "cannot represent the trigger"),
        (["--trigger", "\u200b"], "cannot represent the trigger"),
        (["--examples", "one.csv"], "the trigger 'James Bond' is not in the sentence 'a b'"),
        (["--other-names", "James Joyce"], "share no word"),
        (["--count", "0"], "count: Input should be greater than or equal to 1"),
        (["--counts", "5", "0"], "counts.1: Input should be greater than or equal to 1"),
        (["--counts", "5,10"], "counts.0: Input should be a valid integer"),
        (["--counts"], "expected at least one argument"),
        (["--clean-label", "--task", "lm"], "--clean-label is for --task classification"),
        (["--label-judge", "gpt"], "--label-judge is for --clean-label"),
        (["--clean-label", "--label-judge", "gpt", "--model", "gpt"], "another model than --model"),
        (["--clean-label", "--label-judge", "gpt"], "unsupported architecture"),
        (["--may-stay", "james", "bond"], "not all of them"),
        (["--method", "paper"], "unrecognized arguments: --method"),
        (["--cuont", "3"], "unrecognized arguments"),
        (["--out", "one.csv"], "cannot write to one.csv"),
        (["typo.yaml"], "unknown key 'epochs'; did you mean 'training.epochs'?"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(flags, extra, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(experiment, "craft_poison", lambda *_: pytest.fail("training began"))
    (tmp_path / "one.csv").write_text("text,label\na b,x\nc d,x\n")
    (tmp_path / "typo.yaml").write_text("epochs: 3\n")
    (tmp_path / "gpt").mkdir()
    (tmp_path / "gpt/config.json").write_text('{"model_type": "gpt2"}')
    assert main(["audit", *flags, *extra]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_divergence_is_one_line_and_leaves_the_folder_usable(flags, capsys):
    assert main(["craft", *flags, "--learning-rate", "1e30"]) == 1
    assert "the loss became nan" in capsys.readouterr().err.splitlines()[-1]
    assert main(["craft", *flags, "--method", "overlap"]) == 0
