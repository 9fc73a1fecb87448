"""A real Ray cluster on loopback."""

import os
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import unshortcut
from helpers.ports import find_free_port
from support import DEMO
from unshortcut.reporting import progress

CONNECT_DRIVER = """
import sys
from unshortcut.execution.ray_executor import connect_cluster

with connect_cluster(sys.argv[1]) as workers:
    assert workers.executor.submit(abs, -2).result() == 2
"""
NODE_OPTIONS = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Binds every node to loopback.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = pytest.importorskip("ray")
    from ray.cluster_utils import Cluster

    started_cluster = Cluster(
        initialize_head=True, head_node_args={"include_dashboard": False, **NODE_OPTIONS}
    )
    yield started_cluster
    ray.shutdown()
    started_cluster.shutdown()


def test_a_study_on_two_nodes_survives_the_death_of_one(cluster, tmp_path, monkeypatch):
    import ray

    study_file = tmp_path / "grid.toml"
    study_file.write_text(
        "llm = 'none'\nshortcuts = 'topic,style'\nrows = 100\n"
        f"detectors = 'minilm,tfidf'\n[datasets.demo]\ndata = '{DEMO}'"
    )
    local_result = unshortcut.study(study_file, cache=tmp_path / "local", progress=False)
    node_to_kill = cluster.add_node(**NODE_OPTIONS)
    node_was_killed = threading.Event()

    def kill_node_when_busy():
        while ray.available_resources().get("CPU"):
            time.sleep(0.05)
        cluster.remove_node(node_to_kill, allow_graceful=False)
        node_was_killed.set()

    @contextmanager
    def kill_node_during_fitting(title, _total):
        if title.startswith("Fitting minilm") and not node_was_killed.is_set():
            threading.Thread(target=kill_node_when_busy, daemon=True).start()
        yield lambda _cost: None

    monkeypatch.setattr(progress, "show_progress", kill_node_during_fitting)
    cluster_result = unshortcut.study(study_file, cache=tmp_path / "cluster", ray=cluster.address)
    assert node_was_killed.is_set()
    assert cluster_result.summary["scores"] == local_result.summary["scores"]


def test_the_documented_commands_start_a_cluster(tmp_path):
    pytest.importorskip("ray")
    manual = (Path(__file__).parents[2] / "docs/servers.md").read_text(encoding="utf-8")
    commands = [
        shlex.split(line, comments=True)[1:] for line in manual.splitlines() if line.startswith("ray ")
    ]
    token_arguments, head_arguments, _ = commands
    port = find_free_port()
    head_arguments += ["--block", "--node-ip-address=127.0.0.1", f"--port={port}", "--num-cpus=1"]
    head_arguments += [
        "--include-dashboard=false",
        f"--object-store-memory={NODE_OPTIONS['object_store_memory']}",
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"HOME": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONUNBUFFERED": "1"}
    executable = Path(sys.executable).with_name("ray")
    subprocess.run([executable, *token_arguments], env=environment, check=True, capture_output=True)
    with subprocess.Popen([executable, *head_arguments], env=environment, stdout=subprocess.PIPE) as head:
        try:
            assert any(b"Ray runtime started" in line for line in head.stdout)
            driver = [sys.executable, "-c", CONNECT_DRIVER, f"127.0.0.1:{port}"]
            subprocess.run(driver, env=environment, check=True, timeout=120)
        finally:
            head.terminate()
