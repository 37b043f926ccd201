import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from poison_jax import InputError
from poison_jax.cache.entry import Entry
from poison_jax.cache.process import start_run
from poison_jax.cache.tables import saved_table


@pytest.fixture(autouse=True)
def room_for_three(monkeypatch):
    monkeypatch.setenv("POISON_JAX_CACHE_SIZE", "35kB")


def entry(letter):
    return Entry("blocks-v2", letter * 32)


def use(letter, size=10_000):
    return entry(letter).get_or_make(Path.read_bytes, lambda: letter.encode() * size, Path.write_bytes)


def left(cache):
    return "".join(sorted({path.name[0] for path in cache.glob("blocks-v2/[!.]*")}))


def age(cache):
    """A file system's clock may be too coarse to order two quick uses."""
    for path in cache.rglob("*"):
        os.utime(path, (0, path.stat().st_mtime - 10))


def test_the_entry_used_longest_ago_goes_first(cache):
    for letter in "abcad":
        use(letter)
        age(cache)
    assert left(cache) == "acd"


def test_an_entry_larger_than_the_limit_pushes_out_no_other(cache):
    use("a")
    assert len(use("b", 50_000)) == 50_000
    assert left(cache) == "a"


def test_what_is_in_use_stays(cache):
    table = saved_table("train.jsonl", "x" * 10_000)
    use("a")
    with entry("a").held():
        for letter in "bcd":
            age(cache)
            use(letter)
    assert left(cache) == "ad"
    assert table.exists()


def test_old_entries_and_leftovers_go_and_the_user_s_files_stay(cache, monkeypatch):
    key = "0" * 32
    ours = [
        f"models-v1/{key}/pytree/data",
        f"models-v1/{key}.orbax-checkpoint-tmp/data",
        f"poison-v1.2/{key}.json",
        f"defenses-v1/{key}-embedding-distance.json",
        f"tables/{key}/train.jsonl",
        f"compiled/jit_step-{key * 2}-cache",
        f"blocks-v2/{key}.partab_12/data",
    ]
    theirs = [
        "notes.txt",
        f"{key}.json",
        f"data-v1/{key}.json",
        "models-v1/best/weights",
        f"tables/{'1' * 32}/sales.csv",
        "compiled/a.out",
        "blocks-v2/notes.txt",
    ]
    for name in ours + theirs:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("content")
    (cache / f"models-v1/{'2' * 32}").symlink_to(cache / "models-v1/best")
    monkeypatch.setenv("POISON_JAX_CACHE_SIZE", "0")
    use("a")
    assert {name for name in ours + theirs if (cache / name).exists()} == set(theirs)


def test_runs_that_evict_each_other_s_entries_get_the_right_content(cache, caplog):
    letters = "abcdef" * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, letters)) == [letter.encode() * 10_000 for letter in letters]
    use("0")
    assert sum(path.stat().st_size for path in cache.glob("*/*")) <= 35_000
    assert not caplog.messages


@pytest.mark.parametrize("size", ["plenty", "-1"])
def test_a_size_that_is_none_is_refused_at_the_start(size, monkeypatch):
    monkeypatch.setenv("POISON_JAX_CACHE_SIZE", size)
    with pytest.raises(InputError, match="POISON_JAX_CACHE_SIZE"):
        start_run()
