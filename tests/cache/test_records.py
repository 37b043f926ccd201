import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest
from pydantic import BaseModel

from poison_jax.cache import stamp
from poison_jax.cache.records import remembered
from poison_jax.cache.tables import is_saved_table, saved_table
from poison_jax.runtime import devices


class Rate(BaseModel):
    percent: int


def recall(percent, name="rates-v1/a"):
    """What is stored, or else `percent`."""
    return remembered(name, Rate, lambda: Rate(percent=percent)).percent


def test_of_several_runs_one_makes_a_record():
    made = []

    def make():
        made.append(None)
        time.sleep(0.1)
        return Rate(percent=len(made))

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: remembered("rates-v1/a", Rate, make).percent, range(3)))
    assert (found, len(made)) == ([1, 1, 1], 1)


@pytest.mark.parametrize("suffix", ["json", "sha256"])
@pytest.mark.parametrize("content", [b"", b'{"perc', b'{"percent":97}', b"\xff\xfe", None])
def test_a_damaged_record_is_made_again(suffix, content, cache):
    recall(17)
    (path,) = cache.glob(f"*/*.{suffix}")
    path.unlink()
    path.mkdir() if content is None else path.write_bytes(content)
    assert [recall(18), recall(19)] == [18, 18]


@pytest.mark.parametrize("library", ["jax", "jaxlib", "flax", "optax", "numpy", "tokenizers", "sacrebleu"])
def test_another_version_of_a_library_makes_its_own_record(library, monkeypatch):
    recall(1)
    with monkeypatch.context() as patch:
        assert library in stamp.versions()
        patch.setitem(stamp.versions(), library, "99")
        assert recall(2) == 2
    assert recall(3) == 1


def test_another_device_or_precision_makes_its_own_record(monkeypatch):
    recall(1)
    with jax.default_matmul_precision("bfloat16"):
        assert recall(2) == 2
    for number, kind in (3, "A100"), (4, "H100"):
        monkeypatch.setattr(devices, "own", lambda k=kind: [SimpleNamespace(platform="gpu", device_kind=k)])
        assert recall(number) == number


def test_a_record_of_format_1_is_not_read(cache):
    (cache / "cbow-v1").mkdir(parents=True)
    (cache / f"cbow-v1/{'a' * 32}.json").write_text('{"percent": 1}')
    assert recall(2, f"cbow-v1/{'a' * 32}") == 2


def test_entries_are_private_in_a_folder_that_stays_open(cache):
    cache.mkdir()
    cache.chmod(0o755)
    recall(1)
    assert saved_table("train.jsonl", "secret").read_text() == "secret"
    assert cache.stat().st_mode & 0o777 == 0o755
    assert {path.stat().st_mode & 0o077 for path in cache.rglob("*")} == {0}


def test_a_damaged_table_is_written_again():
    saved_table("train.jsonl", "whole").write_text("wh")
    assert saved_table("train.jsonl", "whole").read_text() == "whole"


def test_a_cache_that_is_a_file_gives_one_note(cache, caplog):
    cache.write_text("mine")
    assert [recall(1), recall(2)] == [1, 2]
    table = saved_table("train.jsonl", "rows")
    assert (table.read_text(), table.stat().st_mode & 0o777) == ("rows", 0o600)
    assert is_saved_table(table) and not is_saved_table(cache.parent / "tables-v2/mine/train.jsonl")
    (note,) = caplog.messages
    assert f"{cache} cannot be written" in note
    assert cache.read_text() == "mine"


def test_a_read_only_cache_is_still_read(cache, monkeypatch, caplog):
    recall(1)
    open_file = os.open

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    def open_to_read(path, flags, *rest, **named):
        writes = flags & (os.O_RDWR | os.O_WRONLY) and Path(path).is_relative_to(cache)
        return refuse() if writes else open_file(path, flags, *rest, **named)

    # Modes do not bind the root user.
    monkeypatch.setattr(os, "open", open_to_read)
    monkeypatch.setattr(os, "mkdir", refuse)
    assert (recall(2), caplog.messages) == (1, [])
    assert recall(3, "rates-v1/b") == 3
    assert "Read-only file system" in caplog.text
