import resource
from types import SimpleNamespace

import numpy as np
import pytest

from poison_jax.cache import stamp
from poison_jax.runtime.storage import write_bytes
from poison_jax.tasks.weights import Weights
from poison_jax.training.store import stored


def weights(seed):
    return Weights({"kernel": np.random.default_rng(seed).random(50_000, np.float32)}, {})


MODEL = SimpleNamespace(shapes={"kernel": (50_000,)}, is_trained=lambda _: True)
TASK = SimpleNamespace(fingerprint="task", learner=SimpleNamespace(model=MODEL, frozen={}))


def gives(expected, made, inputs="rows"):
    """Whether the store gives the weights of one seed, when training would give those of another."""
    found = stored(TASK, inputs, lambda: weights(made))
    return np.array_equal(found.trained["kernel"], weights(expected).trained["kernel"])


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POISON_JAX_CACHE", str(tmp_path))


def test_a_model_is_private_and_kept_for_the_libraries_that_made_it(tmp_path, monkeypatch):
    assert gives(1, made=1) and gives(1, made=2)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    monkeypatch.setitem(stamp.versions(), "optax", "99")
    assert gives(2, made=2)


@pytest.mark.parametrize("damage", ["flip", "truncate", "delete"])
@pytest.mark.parametrize("choose", [min, max])
def test_a_damaged_model_is_trained_again(damage, choose, tmp_path):
    assert gives(1, made=1)
    files = [path for path in tmp_path.glob("models-*/*/**/*") if path.is_file() and path.stat().st_size]
    path = choose(files, key=lambda path: path.stat().st_size)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.unlink() if damage == "delete" else path.write_bytes(data if damage == "flip" else data[:1])
    assert gives(2, made=2) and gives(2, made=3)


def test_a_full_disk_loses_nothing_and_gives_one_note(tmp_path, caplog, capfd):
    write_bytes(tmp_path / "poison.jsonl", b"whole")
    assert gives(1, made=1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"poison\.jsonl'"):
            write_bytes(tmp_path / "poison.jsonl", bytes(200_000))
        assert gives(2, made=2, inputs="second") and gives(3, made=3, inputs="third")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (note,) = caplog.messages
    assert "cannot be written" in note
    assert not capfd.readouterr().err
    assert (tmp_path / "poison.jsonl").read_bytes() == b"whole"
    assert gives(1, made=4)
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("*/*.orbax*")]
