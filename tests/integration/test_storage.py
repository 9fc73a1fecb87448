"""The cache and the outputs of whole commands: shared, offline, and on a full disk."""

import json
import resource
import subprocess
import sys

import pandas as pd
import pytest

import unshortcut
from support import COMMAND, DEMO, run_command
from unshortcut import InputError

AUDIT_ARGUMENTS = ["audit", DEMO, "--llm", "none", "--shortcuts", "none", "--detectors", "tfidf", "--quiet"]
OFFLINE_AUDIT = """
import json, sys

def refuse_network_access(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("The network is disabled.")

sys.addaudithook(refuse_network_access)
import unshortcut

result = unshortcut.audit(**json.loads(sys.argv[1]))
print(json.dumps({"loaded_model": "transformers" in sys.modules, "scores": result.summary["scores"]}))
"""


def read_scores(run_directory):
    return json.loads((run_directory / "summary.json").read_text(encoding="utf-8"))["scores"]


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


def test_downloaded_models_need_no_network_and_a_repeated_audit_loads_none(tmp_path):
    options = {"data": str(DEMO), "llm": "none", "shortcuts": "topic", "detectors": "minilm", "rows": 60}
    scores = unshortcut.audit(**options, cache=tmp_path / "online", progress=False).summary["scores"]
    command = [
        sys.executable,
        "-c",
        OFFLINE_AUDIT,
        json.dumps(options | {"cache": str(tmp_path / "offline")}),
    ]
    for loaded_model in (True, False):
        process = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Cannot reach" not in process.stderr
        output = process.stdout.splitlines()[-1]
        assert json.loads(output) == {"loaded_model": loaded_model, "scores": scores}


def test_two_commands_share_a_cache(tmp_path):
    command = [*COMMAND, *AUDIT_ARGUMENTS, "--cache", tmp_path / "cache", "--out"]
    processes = [subprocess.Popen([*command, tmp_path / name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert read_scores(tmp_path / "a") == read_scores(tmp_path / "b")


def test_a_full_disk_leaves_no_partial_result_and_the_run_resumes(tmp_path):
    assert run_command(*AUDIT_ARGUMENTS, "--out", tmp_path / "expected").returncode == 0
    arguments = [*AUDIT_ARGUMENTS, "--out", tmp_path / "run"]
    new_cache_flags = ["--cache", tmp_path / "new-cache"]
    for cache_flags in (new_cache_flags, []):
        process = run_command(*arguments, *cache_flags, preexec_fn=limit_file_size)
        assert process.returncode == 2
        assert "space" in process.stderr
        assert not list(tmp_path.glob("*run*"))
    assert run_command(*arguments, *new_cache_flags).returncode == 0
    assert read_scores(tmp_path / "run") == read_scores(tmp_path / "expected")


def test_a_failed_write_keeps_the_earlier_file(tmp_path, server_without_faithfulness_check):
    options = {"style": "formal", "out": tmp_path / "out.xlsx", **server_without_faithfulness_check.options}
    frame = pd.DataFrame({"text": ["The mayor opened a bridge."], "note": "short"})
    content = unshortcut.rewrite(frame, **options).read_bytes()
    with pytest.raises(InputError, match="32,767 characters"):
        unshortcut.rewrite(frame.assign(note="x" * 40_000), **options)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_a_path_that_the_system_refuses_is_an_input_error(tmp_path):
    long_path = tmp_path / ("x" * 300)
    for arguments in (["inspect", long_path], [*AUDIT_ARGUMENTS, "--out", long_path]):
        process = run_command(*arguments)
        assert process.returncode == 2
        assert process.stderr.count("\n") == 1
        assert "too long" in process.stderr
