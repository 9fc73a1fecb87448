"""Whole commands against a chat server that fails, and against a real one."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

import unshortcut
from helpers.ports import find_free_port
from support import (
    COMMAND,
    DEMO,
    SMALL_LLM,
    answer_with_rewrite,
    build_failure,
    get_single_record,
    run_command,
)
from unshortcut import ModelError

AUDIT_OPTIONS = {"shortcuts": "none", "detectors": "tfidf", "attacks": "tone", "sample": 40}
AUDIT_FLAGS = [f"--{name}={value}" for name, value in AUDIT_OPTIONS.items()]
SHORT_PROMPTS = """
texts = ["The shop is shut."]
[styles.formal]
instruction = "Reword formally."
examples = ["Be advised that the shop is closed."]
spare = 8
[styles.informal]
instruction = "Reword casually."
examples = ["yo the shop is shut lol"]
spare = 8
"""


@pytest.fixture
def chat_server(server_without_faithfulness_check):
    return server_without_faithfulness_check


def run_audit(server, cache, **options):
    return unshortcut.audit(DEMO, cache=cache, **AUDIT_OPTIONS, **server.options, **options)


def test_a_server_that_is_down_gives_exit_status_3(tmp_path):
    flags = ["--llm", "chat", "--llm-url", f"http://127.0.0.1:{find_free_port()}/v1"]
    process = run_command("rewrite", DEMO, "--style", "formal", *flags, "--out", tmp_path / "out.csv")
    assert process.returncode == 3
    assert "does not answer" in process.stderr
    assert not list(tmp_path.iterdir())


def test_the_key_is_never_saved(chat_server, monkeypatch, tmp_path):
    monkeypatch.setenv("UNSHORTCUT_API_KEY", "sk-secret")
    run_audit(chat_server, tmp_path / "cache", out=tmp_path / "run")
    assert chat_server.headers[-1]["authorization"] == "Bearer sk-secret"
    assert not any(b"sk-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_dry_run_bounds_the_calls_and_makes_none(chat_server, tmp_path):
    plan = run_audit(chat_server, tmp_path, dry_run=True)
    assert chat_server.requests == []
    assert list(plan.addresses) == [chat_server.options["llm_url"]]
    summary = run_audit(chat_server, tmp_path).summary
    assert 0.8 * plan.calls <= len(chat_server.requests) <= plan.calls
    assert plan.fits == 5 * sum(score["pairing"] != "mean" for score in summary["scores"])


def test_random_failures_change_no_score(chat_server, tmp_path):
    expected_scores = run_audit(chat_server, tmp_path / "a").summary["scores"]
    request_count = len(chat_server.requests)
    rng = random.Random(0)
    faults = [build_failure(500), build_failure(503), build_failure(429), (200, b"<html>", {})]
    chat_server.script = lambda request: (
        rng.choice(faults) if rng.random() < 0.2 else answer_with_rewrite(request)
    )
    assert run_audit(chat_server, tmp_path / "b").summary["scores"] == expected_scores
    assert len(chat_server.requests) > 2.1 * request_count


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_repeats_only_the_pending_requests(chat_server, tmp_path, stop_signal):
    expected_scores = run_audit(chat_server, tmp_path / "expected").summary["scores"]
    request_count = len(chat_server.requests)
    chat_server.requests.clear()
    arguments = ["audit", DEMO, *AUDIT_FLAGS, *chat_server.flags, "--concurrency", "4"]
    arguments += ["--cache", tmp_path / "cache", "--out", tmp_path / "run"]
    has_stalled = threading.Event()

    def stall_after_25_requests(request):
        if len(chat_server.requests) > 25:
            has_stalled.set()
            time.sleep(2)
        return answer_with_rewrite(request)

    def restore_interrupt_handler():
        """A background job ignores SIGINT, and its children inherit that."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    chat_server.script = stall_after_25_requests
    with subprocess.Popen([*COMMAND, *arguments], preexec_fn=restore_interrupt_handler) as process:
        assert has_stalled.wait(120)
        process.send_signal(stop_signal)
    assert process.returncode in (-signal.SIGKILL, 130)
    assert not (tmp_path / "run").exists()
    chat_server.script = answer_with_rewrite
    assert run_command(*arguments).returncode == 0
    assert request_count <= len(chat_server.requests) <= request_count + 4
    assert json.loads((tmp_path / "run/summary.json").read_bytes())["scores"] == expected_scores


def test_a_server_that_stops_loses_no_reply(chat_server, tmp_path):
    chat_server.script = lambda request: (
        answer_with_rewrite(request)
        if len(chat_server.requests) <= 25
        else build_failure(404, "model unloaded")
    )
    with pytest.raises(ModelError, match="model unloaded"):
        run_audit(chat_server, tmp_path, concurrency=1)
    chat_server.script = answer_with_rewrite
    assert (
        get_single_record(run_audit(chat_server, tmp_path).summary["rewrites"], style="formal")["cached"]
        == 25
    )


@contextmanager
def start_transformers_server():
    port = find_free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL_LLM, "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health", process)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def wait_until_healthy(url, process, timeout=120):
    deadline = time.monotonic() + timeout
    while process.poll() is None and time.monotonic() < deadline:
        try:
            urllib.request.urlopen(url).close()
            return
        except OSError:
            time.sleep(0.5)
    pytest.fail("transformers serve did not start.")


def test_an_audit_runs_against_a_real_server(tmp_path):
    (tmp_path / "prompts.toml").write_text(SHORT_PROMPTS)
    options = AUDIT_OPTIONS | {"sample": 12, "mitigations": "none", "prompts": tmp_path / "prompts.toml"}
    with start_transformers_server() as url:
        result = unshortcut.audit(DEMO, llm=SMALL_LLM, llm_url=url, concurrency=1, progress=False, **options)
    counts = get_single_record(result.summary["rewrites"], style="formal")
    assert counts["generated"] == 12
    assert counts["kept"] > 0
