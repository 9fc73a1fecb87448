"""What every registered generation backend must do."""

import json
from dataclasses import replace

import pytest

from helpers.language_models import save_tiny_language_model
from support import build_completion
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.backends.base import BACKENDS
from unshortcut.models.backends.server import Server
from unshortcut.models.prompt import Prompt

PROMPT = Prompt("echo", "Repeat:", output_length_ratio=0, base_output_tokens=6)
TEXTS = ["One claim.", "A second, longer claim.", "Ein Gerücht {0}"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_tiny_language_model(tmp_path_factory.mktemp("language-model"))


@pytest.fixture(params=BACKENDS.list_names())
def backend(request, checkpoint, server):
    server.script = lambda body: build_completion(body["messages"][-1]["content"])
    return BACKENDS.get(request.param)(checkpoint.name, Server(f"{server.address}/v1"))


def test_each_text_gets_a_completion_that_ignores_the_other_texts(backend):
    step = backend.create_step(PROMPT)
    completions = CachingRunner().run(step, TEXTS)
    assert completions == [step([text])[0] for text in TEXTS]
    assert len({completion["text"] for completion in completions}) == len(TEXTS)
    assert json.loads(json.dumps(completions)) == completions
    assert {completion["finish"] for completion in completions} <= {"stop", "length"}


def test_the_cache_config_is_json_and_covers_the_prompt_and_the_model(backend):
    config = backend.create_step(PROMPT).get_cache_config()
    assert json.dumps(config) == json.dumps(backend.create_step(PROMPT).get_cache_config())
    assert config != backend.create_step(replace(PROMPT, instruction="Reword:")).get_cache_config()
    assert backend.get_cache_config().items() <= config.items()
    assert backend.get_cache_config()["model"] == backend.model
