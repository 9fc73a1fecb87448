import os
import sys
from unittest.mock import MagicMock

import pytest

from unshortcut import InputError, ModelError
from unshortcut.execution.ray_executor import connect_cluster
from unshortcut.models import precision


@pytest.fixture
def ray(monkeypatch):
    """A stub of the ray module whose cluster has one node with two GPUs."""
    module = MagicMock()
    module.is_initialized.return_value = False
    module.nodes.return_value = [{"Alive": True, "Resources": {"CPU": 8, "GPU": 2}}]
    monkeypatch.setitem(sys.modules, "ray", module)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    os.environ.pop("UNSHORTCUT_PRECISION", None)
    return module


def test_a_gpu_cluster_sets_the_precision_per_workload_and_only_while_connected(ray, monkeypatch):
    monkeypatch.setattr(precision, "_detect_precision", lambda _workload: "int8")
    with connect_cluster("head:6379") as workers:
        assert workers.max_pending_batches == 4
        assert precision.select_precision("generate") == "bfloat16"
        assert precision.select_precision("encode") not in ("bfloat16", "int8")
    assert precision.select_precision("generate") == "int8"
    assert "UNSHORTCUT_PRECISION" not in os.environ


def test_a_missing_token_is_reported_with_a_hint(ray):
    ray.init.side_effect = ConnectionError("Token authentication is enabled but no token was found")
    with pytest.raises(ModelError, match="RAY_AUTH_TOKEN"), connect_cluster("head:6379"):
        pass


def test_without_ray_the_message_names_the_extra(ray, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"\[ray\]"), connect_cluster("local"):
        pass
