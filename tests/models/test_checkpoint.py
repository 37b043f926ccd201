import httpx2
import huggingface_hub
import pytest
from huggingface_hub._snapshot_download import snapshot_download
from huggingface_hub.utils._http import default_client_factory

from poison_jax import InputError
from poison_jax.models.checkpoint import locate


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The real client, whose every request gets the given answer in place of the network's."""
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)

    def answer(status, code):
        asked = []

        def respond(request):
            asked.append(request.url.path)
            return httpx2.Response(status, headers={"X-Error-Code": code})

        huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=httpx2.MockTransport(respond)))
        return asked

    yield answer
    huggingface_hub.set_client_factory(default_client_factory)


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "team/model is a gated model.*hf auth login"),
        (403, "GatedRepo", "team/model is a gated model.*hf auth login"),
        (401, "", "no such model.*if it is private.*HF_TOKEN"),
        (403, "", "no such model.*if it is private.*HF_TOKEN"),
        (404, "RepoNotFound", "no such model.*if it is private.*HF_TOKEN"),
        (404, "RevisionNotFound", "team/model has no branch, tag or commit 'v2'"),
    ],
)
def test_the_hub_s_refusals_are_told_apart(hub, status, code, message):
    asked = hub(status, code)
    with pytest.raises(InputError, match=message):
        locate("team/model@v2")
    assert "/api/models/team/model/revision/v2" in asked


def test_a_folder_may_have_an_at_sign(tmp_path):
    (tmp_path / "model@v2").mkdir()
    assert locate(str(tmp_path / "model@v2")) == tmp_path / "model@v2"
