import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from helpers.tiny_models import save_tiny_bert
from support import DEMO, ScriptedServer
from unshortcut.perturbations.rewriting.styles import Styles

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """Tests never touch the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNSHORTCUT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("UNSHORTCUT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("UNSHORTCUT_DATA is not set")
    return Path(folder)


@pytest.fixture
def posts():
    return pd.read_csv(DEMO)


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture(scope="session")
def unchecked_prompts(tmp_path_factory):
    """The built-in styles without the faithfulness check, which costs far more than a scripted reply."""
    path = tmp_path_factory.mktemp("prompts") / "unchecked.toml"
    path.write_text(
        "".join(
            f"[styles.{name}]\ninstruction = {json.dumps(prompt.instruction)}\nadds_facts = true\n"
            for name, prompt in Styles.load().prompts.items()
        )
    )
    return path


@pytest.fixture
def server_without_faithfulness_check(server, unchecked_prompts):
    """A server for tests that need many rewrites and are not about checking them."""
    server.options["prompts"] = unchecked_prompts
    server.flags += ["--prompts", unchecked_prompts]
    return server


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The directory of an encoder with random weights."""
    return save_tiny_bert(tmp_path_factory.mktemp("tiny-encoder"))


@pytest.fixture(scope="session")
def tiny_classifier(tmp_path_factory):
    """The directory of a classifier with random weights and the classes real and fake."""
    directory = tmp_path_factory.mktemp("tiny-classifier")
    return save_tiny_bert(directory, "BertForSequenceClassification", id2label={0: "real", 1: "fake"})
