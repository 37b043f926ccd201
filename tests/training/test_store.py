import resource

import pytest

from poison_jax import PoisonJaxError
from poison_jax.storage import write_bytes
from poison_jax.training.store import stored


def test_a_full_disk_loses_nothing(task, params, tmp_path, monkeypatch):
    monkeypatch.setenv("POISON_JAX_CACHE", str(tmp_path))
    write_bytes(tmp_path / "poison.jsonl", b"whole")
    stored(task, "first", lambda: params)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"poison\.jsonl'"):
            write_bytes(tmp_path / "poison.jsonl", bytes(200_000))
        with pytest.raises(PoisonJaxError, match="make room"):
            stored(task, "second", lambda: params)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "poison.jsonl").read_bytes() == b"whole"
    assert stored(task, "first", lambda: pytest.fail("lost")).keys() == params.keys()
    assert stored(task, "second", lambda: params) is params
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("*/*.orbax*")]
