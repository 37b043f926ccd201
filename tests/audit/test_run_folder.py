import json
import os
import shutil
from types import SimpleNamespace

import pytest

from poison_jax import InputError
from poison_jax.audit.run_folder import claim, write_output, write_run

FILES = {"ranking.csv": b"ranked", "kept/rows.csv": b"kept"}


def run(folder, sources=(), work=lambda: None):
    config = SimpleNamespace(input_files=sources)
    result = SimpleNamespace(config=config, model_dump_json=lambda **_: json.dumps({"run": "a"}))
    with claim(folder, "a"):
        work()
        write_run(folder, result, FILES)
    write_output(folder, "report.html", b"page", sources)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", [*FILES, "report.html", "results.json"])
def test_a_changed_file_stops_a_rerun_before_the_work(name, tmp_path):
    run(tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write(" ")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} was changed"):
        run(tmp_path, work=lambda: pytest.fail("the work began"))
    assert contents(tmp_path) == before


def test_a_file_changed_during_the_work_stays(tmp_path):
    run(tmp_path)
    with pytest.raises(InputError, match="was changed"):
        run(tmp_path, work=lambda: (tmp_path / "kept/rows.csv").write_text("mine"))
    assert (tmp_path / "kept/rows.csv").read_text() == "mine"


def test_a_moved_folder_with_added_deleted_and_linked_files_can_be_rerun(tmp_path):
    run(tmp_path / "first")
    folder = (tmp_path / "first").rename(tmp_path / "moved")
    (folder / "kept/notes.txt").write_text("mine")
    (folder / "report.html").unlink()
    (folder / "ranking.csv").symlink_to((folder / "ranking.csv").rename(tmp_path / "shared.csv"))
    run(folder)
    assert (folder / "ranking.csv").is_symlink()
    assert contents(folder).items() >= (FILES | {"kept/notes.txt": b"mine", "report.html": b"page"}).items()


def test_a_folder_with_no_ledger_is_left_alone(tmp_path):
    run(tmp_path)
    (tmp_path / ".written").unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is not known to be from this run"):
        run(tmp_path)
    with pytest.raises(InputError, match="is not known to be from this run"):
        write_output(tmp_path, "report.html", b"new page", [])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["ranking.csv", "results.json", "kept"])
def test_a_pipe_is_refused_and_stays(name, tmp_path):
    run(tmp_path)
    shutil.rmtree(tmp_path / name) if name == "kept" else (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    with pytest.raises(InputError, match="left as it is"):
        run(tmp_path, work=lambda: pytest.fail("the work began"))
    assert (tmp_path / name).is_fifo()


def test_a_private_file_s_run_is_private_even_once_the_file_is_gone(tmp_path):
    rows, folder = tmp_path / "rows.csv", tmp_path / "out"
    rows.touch(0o600)
    run(folder, [rows])
    rows.unlink()
    (folder / "report.html").unlink()
    write_output(folder, "report.html", b"page", [rows])
    names = [*FILES, "results.json", "report.html", ".written"]
    assert {(folder / name).stat().st_mode & 0o777 for name in names} == {0o600}
