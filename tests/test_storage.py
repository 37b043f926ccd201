import os
import stat
import threading

import pytest

from poison_jax import InputError
from poison_jax.runtime.storage import Outputs, replacing, write_bytes


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize(
    ("modes", "expected"),
    [([0o644], 0o644), ([0o444], 0o644), ([0o600], 0o600), ([0o644, 0o640], 0o640), ([0o640, 0o400], 0o600)],
)
def test_an_output_is_no_more_readable_than_its_sources_from_the_start(modes, expected, tmp_path):
    sources = [tmp_path / str(number) for number in range(len(modes))]
    for source, given in zip(sources, modes, strict=True):
        source.touch(given)
    with replacing(tmp_path / "out", sources) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == expected
    assert mode(tmp_path / "out") == expected


def test_another_group_cannot_read_what_one_group_could(tmp_path, monkeypatch):
    (tmp_path / "rows").touch(0o640)
    monkeypatch.setattr(os, "getegid", lambda: tmp_path.stat().st_gid + 1)
    write_bytes(tmp_path / "out", b"", [tmp_path / "rows"])
    assert mode(tmp_path / "out") == 0o600


def test_a_private_shard_or_a_private_earlier_copy_makes_an_output_private(tmp_path):
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards/0.parquet").touch(0o600)
    write_bytes(tmp_path / "out", b"first", [tmp_path / "shards"])
    assert mode(tmp_path / "out") == 0o600
    write_bytes(tmp_path / "out", b"second")
    assert mode(tmp_path / "out") == 0o600


def test_links_and_pipes_are_written_through(tmp_path):
    link, pipe, read = tmp_path / "link", tmp_path / "pipe", []
    link.symlink_to("target")
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: read.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_bytes(link, b"linked")
    write_bytes(pipe, b"piped")
    reader.join()
    assert (link.is_symlink(), pipe.is_fifo()) == (True, True)
    assert ((tmp_path / "target").read_bytes(), read) == (b"linked", [b"piped"])


def test_only_an_unchanged_output_is_replaced(tmp_path):
    outputs, path = Outputs(tmp_path / ".written"), tmp_path / "out"
    outputs.write(path, b"first")
    outputs.write(path, b"second")
    outputs.check([path])
    with pytest.raises(InputError, match="out was changed"), outputs.writing(path) as file:
        file.write(b"third")
        path.write_bytes(b"edited")
    with pytest.raises(InputError, match="out was changed"):
        outputs.check([path])
    assert path.read_bytes() == b"edited"
    assert sorted(each.name for each in tmp_path.iterdir()) == [".written", "out"]


def test_a_crash_before_the_rename_leaves_the_output_replaceable(tmp_path, monkeypatch):
    outputs, path = Outputs(tmp_path / ".written"), tmp_path / "out"
    outputs.write(path, b"first")
    rename = os.replace

    def crash(source, target):
        if target == path:
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", crash)
        outputs.write(path, b"second")
    assert path.read_bytes() == b"first"
    outputs.write(path, b"third")
    assert path.read_bytes() == b"third"


@pytest.mark.parametrize(
    ("make", "message"),
    [(os.mkfifo, "is a pipe"), (os.mkdir, "is a folder"), (lambda p: p.write_text("mine"), "is not known")],
)
def test_what_was_never_written_is_refused(make, message, tmp_path):
    outputs, path = Outputs(tmp_path / ".written"), tmp_path / "out"
    make(path)
    with pytest.raises(InputError, match=message):
        outputs.check([path])
    with pytest.raises(InputError, match=message):
        outputs.write(path, b"ours")
