from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from helpers.steps import UppercaseStep
from unshortcut.core.hashing import hash_json
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner, WorkerPool


@pytest.fixture
def runner(tmp_path):
    with closing(Cache(tmp_path)) as cache:
        yield CachingRunner(cache)


def test_a_value_is_computed_once_per_cache_config(runner):
    assert runner.run(UppercaseStep(), ["one", "two", "one"]) == ["ONE", "TWO", "ONE"]
    assert runner.computed_count == 2
    assert runner.run(UppercaseStep(), ["two", "three"]) == ["TWO", "THREE"]
    assert runner.computed_count == 1
    runner.run(UppercaseStep(version=2), ["two"])
    assert runner.computed_count == 1


def test_a_step_without_a_cache_config_is_always_computed(runner):
    step = UppercaseStep(version=None)
    runner.run(step, ["one"])
    runner.run(step, ["one"])
    assert step.received_texts == ["one", "one"]


def test_a_failure_that_an_earlier_release_stored_is_replaced(runner):
    step = UppercaseStep()
    runner.cache.write_values(hash_json(step.get_cache_config()), {hash_json("one"): ""})
    assert runner.run(step, ["one"]) == ["ONE"]
    assert runner.run(step, ["one"]) == ["ONE"]
    assert step.received_texts == ["one"]


@pytest.mark.parametrize("uses_workers", [False, True])
def test_batches_that_finished_before_an_error_are_kept(runner, uses_workers):
    # The longest text runs first.
    texts = ["the longest", "middle", "end"]
    with ThreadPoolExecutor(1) as executor:
        runner.cluster = WorkerPool(executor, max_pending_batches=1) if uses_workers else None
        with pytest.raises(RuntimeError, match="middle"):
            runner.run(UppercaseStep(failing_text="middle"), texts)
        step = UppercaseStep()
        runner.run(step, texts)
    assert step.received_texts == ["middle", "end"]
