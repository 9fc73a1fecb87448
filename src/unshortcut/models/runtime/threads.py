"""Runs small jobs in parallel on one core each, which is faster than in sequence on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Job = TypeVar("Job")
Result = TypeVar("Result")
# More threads than this mostly wait for the global interpreter lock.
MAX_THREADS = 16


def map_in_threads(
    function: Callable[[Job], Result], jobs: Sequence[Job], one_each: bool = False
) -> list[Result]:
    """Apply `function` to each of `jobs`, dividing torch's CPU threads among them.

    If `one_each` is True, each job has exactly one core, so rounding does not depend on the core count.
    """
    core_count = torch.get_num_threads()
    thread_count = min(core_count, MAX_THREADS, len(jobs))
    if torch.cuda.is_available() or not jobs or (thread_count == 1 and not one_each):
        return [function(job) for job in jobs]
    cores_per_job = 1 if one_each else core_count // thread_count
    pool = ThreadPoolExecutor(thread_count, initializer=_initialize_thread, initargs=(cores_per_job,))
    try:
        return list(pool.map(function, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(core_count)


def _initialize_thread(core_count: int) -> None:
    torch.set_num_threads(core_count)
    # Adam's state decays into denormal numbers, which are very slow on a CPU.
    torch.set_flush_denormal(True)
