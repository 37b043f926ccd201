import json
import shlex
import sys
import tarfile

import jax
import pytest

from launch import gpu, tpu

CRAFT = ["craft", "--train=a.csv", "--model=m", "--trigger=$(touch x); 'Bond'", "--target=1"]


@pytest.fixture
def gcloud(tmp_path, monkeypatch):
    """A stand-in that notes its arguments and keeps what it is asked to upload. It is all that PATH has."""
    (tmp_path / "gcloud").write_text(
        f"#!{sys.executable}\nimport json, shutil, sys\n"
        f"print(json.dumps(sys.argv[4:]), file=open('{tmp_path}/calls', 'a'))\n"
        f"if sys.argv[5].endswith('.tar'): shutil.copy(sys.argv[5], '{tmp_path}/sent.tar')\n"
    )
    (tmp_path / "gcloud").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path / "calls"


def test_a_tpu_launch_uploads_runs_and_fetches(gcloud, tmp_path):
    command = [*CRAFT, "--out=never-made"]
    tpu.main(["--name=vm", "--zone=z", "--copy=LICENSE", "--dry-run", *command])
    assert not gcloud.exists()
    tpu.main(["--name=vm", "--zone=z", "--copy=LICENSE", *command])
    upload, run, fetch = map(json.loads, gcloud.read_text().splitlines())
    assert upload[-2:] == run[-2:] == ["--zone=z", "--worker=all"]
    assert shlex.split(run[2])[-len(command) :] == command
    assert "--python" not in run[2]
    assert fetch[:3] == ["scp", "--recurse", "vm:poison-jax/never-made"]
    with tarfile.open(tmp_path / "sent.tar") as sent:
        assert {"LICENSE", ".python-version", "launch/hosts.py", "pyproject.toml"} <= set(sent.getnames())


@pytest.mark.parametrize(
    ("out", "message"), [("docs", "left as it is"), ("../x", "relative path"), ("a;b", "letters, digits")]
)
def test_a_tpu_launch_refuses_a_folder_that_it_cannot_fetch_into(gcloud, out, message):
    with pytest.raises(SystemExit, match=message):
        tpu.main(["--name=vm", "--zone=z", *CRAFT, f"--out={out}"])
    assert not gcloud.exists()


def test_a_gpu_launch_never_falls_back_to_the_cpu():
    if jax.default_backend() == "gpu":
        assert gpu.main(["craft", "--help"]) == 0
    else:
        with pytest.raises(SystemExit, match="finds no GPU"):
            gpu.main(["craft", "--help"])
