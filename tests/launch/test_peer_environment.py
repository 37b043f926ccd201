import pytest

from launch import peer_environment
from launch.peer_environment import peer_python
from poison_jax import PoisonJaxError


def test_it_is_made_once_and_again_after_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(peer_environment, "TOOLS", tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/uv").write_text(
        f'#!/bin/sh\ncd "{tmp_path}"\necho $2 >> calls\nmkdir -p gensim/bin\ntouch gensim/bin/python\n'
        "if [ $2 = pip ] && [ ! -e online ]; then echo no network >&2; exit 1; fi\n"
    )
    (tmp_path / "bin/uv").chmod(0o755)
    with pytest.raises(PoisonJaxError, match="no network"):
        peer_python("gensim")
    (tmp_path / "online").touch()
    assert peer_python("gensim") == peer_python("gensim") == tmp_path / "gensim/bin/python"
    assert (tmp_path / "calls").read_text().split() == ["venv", "pip"] * 2
