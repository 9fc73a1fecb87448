"""Downloads from a mock Hugging Face Hub on loopback."""

import hashlib
import os
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest

from support import DEMO, ScriptedServer, run_command

REPOSITORY = "owner/pickled"
MAIN_COMMIT = "a" * 40
CONVERTED_COMMIT = "b" * 40
ENCODE_TEXT = f"""
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import create_sentence_encoder
print(create_sentence_encoder(Checkpoint({REPOSITORY!r}, {MAIN_COMMIT!r}))(["the mayor"])[0].sum())
"""


def create_environment(hub, directory, is_offline):
    return {
        "HF_HOME": str(directory),
        "HF_ENDPOINT": hub.address,
        "HF_HUB_OFFLINE": str(int(is_offline)),
        # Too large for the HTTP client, unless it is limited.
        "HF_HUB_ETAG_TIMEOUT": "1500000000",
    }


def build_discussion(number, author):
    return {
        "num": number,
        "title": "Adding `safetensors` variant of this model",
        "status": "open",
        "author": {"name": author},
        "isPullRequest": True,
        "createdAt": "2024-01-01T00:00:00.000Z",
        "repo": {"name": REPOSITORY, "type": "model"},
    }


def create_hub_script(model_directory):
    """Serve a repository whose safetensors weights exist only in the conversion bot's pull request."""
    converted_files = {path.name: path.read_bytes() for path in model_directory.iterdir()}
    main_files = converted_files | {"pytorch_model.bin": b"never read", "model.safetensors": None}

    def respond(url):
        path = unquote(urlsplit(url).path)
        if path.endswith("/discussions"):
            discussions = [build_discussion(2, "stranger"), build_discussion(1, "SFconvertbot")]
            return 200, {"discussions": discussions, "count": 2, "start": 0}, {}
        if path.endswith("/commits/refs/pr/1"):
            fields = {"authors": [], "date": "2024-01-01T00:00:00.000Z", "title": "", "message": ""}
            return 200, [{"id": commit, **fields} for commit in (CONVERTED_COMMIT, MAIN_COMMIT)], {}
        commit = CONVERTED_COMMIT if CONVERTED_COMMIT in path else MAIN_COMMIT
        files = converted_files if commit == CONVERTED_COMMIT else main_files
        content = files.get(path.rpartition(f"{commit}/")[2])
        if content is None:
            return 404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        return 200, content, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}

    return respond


def test_a_pinned_checkpoint_with_converted_weights_loads_online_and_then_offline(tiny_encoder, tmp_path):
    outputs = []
    with ScriptedServer(create_hub_script(tiny_encoder)) as hub:
        for is_offline in (False, True):
            environment = os.environ | create_environment(hub, tmp_path, is_offline)
            outputs.append(subprocess.check_output([sys.executable, "-c", ENCODE_TEXT], env=environment))
    assert float(outputs[0]) == float(outputs[1])
    assert not list(tmp_path.rglob("snapshots/*/pytorch_model.bin"))


@pytest.mark.parametrize(("is_offline", "hint"), [(True, "connect to the network"), (False, "hf auth login")])
def test_a_failed_download_is_reported_with_a_hint(tmp_path, is_offline, hint):
    with ScriptedServer(lambda _: (403, {}, {"X-Error-Code": "GatedRepo"})) as hub:
        environment = create_environment(hub, tmp_path / "hub", is_offline)
        process = run_command("audit", DEMO, "--llm", "none", "--out", tmp_path / "run", env=environment)
    assert process.returncode == 3
    assert hint in process.stderr
