import pytest

from poison_jax.data.dataset import load_dataset


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    def load(content, name="rows.csv", **flags):
        return load_dataset(str(write(name, content)), hold_out=False, **flags)

    return load
