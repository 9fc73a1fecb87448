"""A Ray cluster as an Executor. No other file imports Ray."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from typing import Any

from unshortcut.core.cluster import CLUSTER_HAS_GPU
from unshortcut.core.errors import InputError, ModelError, UnshortcutError
from unshortcut.execution.runner import WorkerPool

RETRIES_AFTER_WORKER_DEATH = 5
PENDING_BATCHES_PER_WORKER = 2


def _call_function(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class RayExecutor(Executor):
    """Gives each task a whole GPU or node, so that a model is loaded there once.

    Args:
        ray: The `ray` module, connected to a cluster.
    """

    def __init__(self, ray: Any) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not nodes:
            raise ModelError("The Ray cluster has no node with a CPU. Start a worker node first.")
        self.gpu_count = int(sum(node.get("GPU", 0) for node in nodes))
        cpus_per_task = min(node["CPU"] // max(1, node.get("GPU", 0)) for node in nodes) or 1
        self.worker_count = self.gpu_count or int(sum(node["CPU"] // cpus_per_task for node in nodes))
        # max_calls=0 keeps GPU workers alive between tasks; Ray would otherwise reload the model.
        self._remote_call = ray.remote(
            num_cpus=cpus_per_task,
            num_gpus=min(1, self.gpu_count),
            max_retries=RETRIES_AFTER_WORKER_DEATH,
            max_calls=0,
        )(_call_function)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        """Run `function` with `arguments` on a worker. The future fails only with an UnshortcutError."""
        future: Future[Any] = Future()

        def resolve_future(task: Future[Any]) -> None:
            if error := task.exception():
                future.set_exception(_translate_task_error(error))
            else:
                future.set_result(task.result())

        self._remote_call.remote(function, *arguments).future().add_done_callback(resolve_future)
        return future


def _translate_task_error(error: BaseException) -> UnshortcutError:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, UnshortcutError):
        return cause
    detail = str(cause).strip().partition("\n")[0] or type(cause).__name__
    return ModelError(f"The Ray cluster failed: {detail}\nRun the same command again to resume.")


@contextmanager
def connect_cluster(address: str) -> Iterator[WorkerPool]:
    """Yield the workers of the Ray cluster at `address`. "local" starts a cluster on this machine."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under uv, Ray would upload the working directory.
    os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
    if address == "local":
        # Despite its name, this setting binds the cluster to loopback on every platform.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError as error:
        raise InputError('--ray needs the "ray" extra. In the checkout, run: pip install ".[ray]"') from error
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            _initialize_ray(ray, address)
        executor = RayExecutor(ray)
        stack.callback(CLUSTER_HAS_GPU.reset, CLUSTER_HAS_GPU.set(executor.gpu_count > 0))
        yield WorkerPool(executor, PENDING_BATCHES_PER_WORKER * executor.worker_count)


def _initialize_ray(ray: Any, address: str) -> None:
    options: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        if "token" in str(error).lower():
            raise ModelError(
                f"The Ray cluster at {address} requires its authentication token.\n"
                "Copy ~/.ray/auth_token from the head node to this machine, or set RAY_AUTH_TOKEN."
            ) from error
        raise ModelError(
            f"Cannot reach a Ray cluster at {address}: {error}\nCheck `ray status`, or use --ray local."
        ) from error
