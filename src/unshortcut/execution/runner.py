"""The runner: deduplicates items, reads the cache, computes the rest, and commits each finished batch."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from unshortcut.core.hashing import hash_json
from unshortcut.core.step import Item, Step, Value
from unshortcut.execution.cache import Cache

logger = logging.getLogger(__name__)

#: Opens a stage with a title and a total cost, and yields a function that takes each completed cost.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
_CommitBatch = Callable[[list[str], Sequence[Any]], None]


@contextmanager
def ignore_progress(_title: str, _total: int) -> Iterator[Callable[[int], None]]:
    """Open a stage of a `Progress` that displays nothing."""
    yield lambda _cost: None


@dataclass(frozen=True)
class WorkerPool:
    """An `executor`, and its limit on pending batches, which is the most that a crash can lose."""

    executor: Executor
    max_pending_batches: int


@dataclass(frozen=True)
class _Batch:
    item_keys: list[str]
    inputs: list[Any]


@dataclass
class CachingRunner:
    """Runs Steps locally, on a cluster or against a server.

    Args:
        cache: Where values are stored. None disables caching.
        progress: Receives the progress of each step.
        cluster: The workers for cacheable local steps. None runs them in this process.
        concurrency: The maximum number of pending requests of a remote step.
    """

    cache: Cache | None = None
    progress: Progress = ignore_progress
    cluster: WorkerPool | None = None
    concurrency: int = 16
    computed_count: int = 0

    def run(self, step: Step[Item, Value], items: Sequence[Item]) -> list[Value]:
        """Return the value of `step` for each of `items`, computing only those that are not cached."""
        if not items:
            self.computed_count = 0
            return []
        cache_config = step.get_cache_config()
        cache = None if cache_config is None else self.cache
        step_key = hash_json(cache_config)
        item_keys = [hash_json(step.get_item_key(item)) for item in items]
        items_by_key = dict(zip(item_keys, items, strict=True))
        values = _read_cached_values(cache, step, step_key, list(items_by_key)) if cache else {}
        costs = {key: step.estimate_cost(item) for key, item in items_by_key.items() if key not in values}
        logger.debug("%s: %d cached, %d to compute", step.title, len(values), len(costs))

        def commit_batch(keys: list[str], results: Sequence[Value]) -> None:
            values.update(zip(keys, results, strict=True))
            if cache:
                cacheable_keys = [key for key in keys if step.is_cacheable(values[key])]
                cache.write_values(step_key, {key: values[key] for key in cacheable_keys})
            advance_progress(sum(costs[key] for key in keys))

        if costs:
            missing_keys = sorted(costs, key=lambda key: (-costs[key], key))
            inputs = list(step.prepare_inputs([items_by_key[key] for key in missing_keys], self))
            batches = _split_into_batches(missing_keys, inputs, step.batch_size)
            with self.progress(f"{step.title} ({len(costs):,})", sum(costs.values())) as advance_progress:
                self._compute_batches(step, batches, commit_batch)
        self.computed_count = len(costs)
        return [values[key] for key in item_keys]

    def _compute_batches(
        self, step: Step[Any, Any], batches: list[_Batch], commit_batch: _CommitBatch
    ) -> None:
        if step.remote:
            threads = ThreadPoolExecutor(self.concurrency)
            try:
                _submit_batches(step, batches, WorkerPool(threads, self.concurrency), commit_batch)
            except KeyboardInterrupt:
                # Otherwise the interpreter would wait at exit for every thread's backoff.
                step.cancel_requests()
                raise
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
        # A step without a cache config runs the user's own code, which stays on the driver.
        elif self.cluster and step.get_cache_config() is not None:
            _submit_batches(step, batches, self.cluster, commit_batch)
        else:
            for batch in batches:
                commit_batch(batch.item_keys, step(batch.inputs))


def _read_cached_values(
    cache: Cache, step: Step[Any, Any], step_key: str, item_keys: list[str]
) -> dict[str, Any]:
    values = cache.read_values(step_key, step.title, item_keys)
    # Earlier releases stored some failures that should be retried.
    failed_keys = {key for key, value in values.items() if not step.is_cacheable(value)}
    if failed_keys:
        cache.delete_values(step_key, failed_keys)
    return {key: value for key, value in values.items() if key not in failed_keys}


def _split_into_batches(item_keys: list[str], inputs: list[Any], batch_size: int) -> list[_Batch]:
    return [
        _Batch(item_keys[start : start + batch_size], inputs[start : start + batch_size])
        for start in range(0, len(item_keys), batch_size)
    ]


def _submit_batches(
    step: Step[Any, Any], batches: list[_Batch], workers: WorkerPool, commit_batch: _CommitBatch
) -> None:
    queue = deque(batches)
    pending_futures: dict[Future[Any], _Batch] = {}
    errors: list[BaseException] = []
    while queue or pending_futures:
        while queue and len(pending_futures) < workers.max_pending_batches:
            batch = queue.popleft()
            pending_futures[workers.executor.submit(step, batch.inputs)] = batch
        for future in wait(pending_futures, return_when=FIRST_COMPLETED).done:
            batch = pending_futures.pop(future)
            if error := future.exception():
                # Nothing more is submitted, but the results of pending batches are still committed.
                errors.append(error)
                queue.clear()
            else:
                commit_batch(batch.item_keys, future.result())
    if errors:
        raise errors[0]
