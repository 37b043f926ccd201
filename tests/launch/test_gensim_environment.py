import pytest

from launch import gensim_environment
from launch.gensim_environment import gensim_python
from poison_jax import PoisonJaxError


def test_it_is_made_once_and_again_after_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(gensim_environment, "TOOLS", tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/uv").write_text(
        f'#!/bin/sh\ncd "{tmp_path}"\necho $2 >> calls\nmkdir -p gensim/bin\ntouch gensim/bin/python\n'
        "if [ $2 = pip ] && [ ! -e online ]; then echo no network >&2; exit 1; fi\n"
    )
    (tmp_path / "bin/uv").chmod(0o755)
    with pytest.raises(PoisonJaxError, match="no network"):
        gensim_python()
    (tmp_path / "online").touch()
    assert gensim_python() == gensim_python() == tmp_path / "gensim/bin/python"
    assert (tmp_path / "calls").read_text().split() == ["venv", "pip"] * 2
