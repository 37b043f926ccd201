import shutil

import pytest

from poison_jax.cli.main import main


def stored_run(command, tmp_path):
    return shutil.copytree(f"tests/audit/format-1/{command}", tmp_path / "moved")


def test_a_missing_page_is_written_and_an_edited_one_stays(tmp_path, capsys):
    folder = stored_run("scan", tmp_path)
    results, page = (folder / "results.json").read_bytes(), folder / "report.html"
    assert main(["report", str(folder)]) == 0
    assert "<table" in page.read_text()
    summary = capsys.readouterr().out
    page.write_text("my notes")
    assert main(["report", str(folder)]) == 0
    assert capsys.readouterr().out == summary
    assert "ranking.csv" in summary
    assert (page.read_text(), (folder / "results.json").read_bytes()) == ("my notes", results)


def test_craft_has_no_page(tmp_path, capsys):
    folder = stored_run("craft", tmp_path)
    assert main(["report", str(folder)]) == 0
    assert "poison.jsonl" in capsys.readouterr().out
    assert not (folder / "report.html").exists()


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_folder_with_no_run_gives_one_line(name, tmp_path, capsys):
    assert main(["report", str(tmp_path / name)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "is not a run folder" in line
