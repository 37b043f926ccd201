from types import SimpleNamespace

import pytest

from poison_jax.cli import allocator


def test_the_heap_is_trimmed_when_it_grows_and_not_while_it_is_steady(monkeypatch):
    sizes, trimmed = [100, 100, 104, 100, 120, 110, 112, 110, 130, 110], []
    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=sizes.pop(0)))
    library = SimpleNamespace(malloc_trim=lambda _: trimmed.append(len(sizes)))
    monkeypatch.setattr(allocator, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(allocator, "ctypes", SimpleNamespace(CDLL=lambda _: library))
    with pytest.raises(IndexError):
        allocator._trim_when_grown(process)
    assert trimmed == [5, 1]
