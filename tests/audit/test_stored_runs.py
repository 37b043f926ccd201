"""tests/audit/format-1 holds run folders that release 0.1.0 wrote, on the bundled reviews."""

import json
import shutil
from pathlib import Path

import pytest

from poison_jax import InputError, load_result, write_report
from poison_jax.report.summary import print_summary

RELEASED = Path(__file__).with_name("format-1")


def within(stored, opened):
    if isinstance(stored, dict):
        return all(key == "out" or within(value, opened[key]) for key, value in stored.items())
    return stored == opened


@pytest.mark.parametrize("command", ["audit", "craft", "scan", "trace"])
def test_a_released_run_opens_whole(command, tmp_path, capsys):
    folder = shutil.copytree(RELEASED / command, tmp_path / "moved")
    stored, result = json.loads((folder / "results.json").read_text()), load_result(folder)
    assert (result.format, result.command, result.config.out) == (1, command, folder)
    opened = result.model_dump(mode="json")
    opened["config"].get("search", {}).update(opened.get("retired_settings", {}))
    assert within(stored, opened)
    print_summary(result)
    assert "moved" in capsys.readouterr().out.replace("\n", "")
    if command != "craft":
        assert "reviews.tsv" in write_report(result).read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "format 99; upgrade"), ({"rows": None}, "damaged.*rows"), (None, "not a run folder")],
)
def test_what_cannot_be_opened_says_why(change, message, tmp_path):
    if change:
        stored = json.loads((RELEASED / "scan/results.json").read_text())
        (tmp_path / "results.json").write_text(json.dumps(stored | change))
    with pytest.raises(InputError, match=message):
        load_result(tmp_path)
