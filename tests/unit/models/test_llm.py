import pytest

from unshortcut import InputError
from unshortcut.models.backends.local import LocalBackend
from unshortcut.models.backends.openai_compatible import OpenAIBackend
from unshortcut.models.llm import Llm

URL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("name", "url", "backend_class", "model"),
    [
        (None, None, LocalBackend, "default/model"),
        ("local:owner/model", None, LocalBackend, "owner/model"),
        ("C:\\models\\chat", None, LocalBackend, "C:\\models\\chat"),
        ("local:8b", URL, OpenAIBackend, "local:8b"),
    ],
)
def test_the_name_and_url_select_the_backend(name, url, backend_class, model):
    backend = Llm.from_spec(name, "default/model", url).backend
    assert isinstance(backend, backend_class)
    assert backend.model == model


def test_a_server_needs_a_model_and_the_reverse():
    with pytest.raises(InputError, match="--llm NAME"):
        Llm.from_spec(None, "default/model", URL)
    with pytest.raises(InputError, match="--llm-url"):
        Llm("openai:chat").get_cache_config()
