from poison_jax import load_config
from poison_jax.data.given import with_files
from poison_jax.report.page import _portable, changed_words


def test_only_new_words_are_marked():
    assert changed_words("see James Bond now", "see a spy film now") == [
        ("see", False),
        ("a spy film", True),
        ("now", False),
    ]


def test_no_path_is_absolute_and_none_could_name_something_else(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    config = load_config(
        "demo", train=["a.csv", tmp_path / "b.csv"], model=str(tmp_path / "gpt2"), trigger="/x"
    )
    settings = _portable(with_files(config).model_dump(mode="json", exclude_none=True))
    assert settings["train"] == ["./a.csv", "PATH/TO/b.csv"]
    assert (settings["model"], settings["trigger"]) == ("PATH/TO/gpt2", "/x")
