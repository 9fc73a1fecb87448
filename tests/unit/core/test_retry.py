import email.utils
import time

import pytest

from helpers.steps import SimulatedClock
from unshortcut.core.retry import (
    RateLimitError,
    Retrier,
    TransientError,
    UnreachableError,
    raise_if_transient,
)


@pytest.fixture
def clock():
    return SimulatedClock()


def raise_error(error):
    raise error


@pytest.mark.parametrize(("error_class", "attempt_count"), [(TransientError, 10), (UnreachableError, 5)])
def test_a_persistent_failure_is_raised_after_the_maximum_attempts(clock, error_class, attempt_count):
    with pytest.raises(error_class, match="is down"):
        Retrier(clock).call(lambda: raise_error(error_class("is down")))
    assert len(clock.delays) == attempt_count - 1


def test_other_exceptions_are_not_retried(clock):
    with pytest.raises(KeyError):
        Retrier(clock).call(lambda: raise_error(KeyError()))
    assert clock.delays == []


def test_a_rate_limit_is_retried_for_over_two_minutes_and_then_raised(clock):
    with pytest.raises(RateLimitError):
        Retrier(clock).call(lambda: raise_if_transient(429, {}, "answered 429"))
    assert 120 < sum(clock.delays) < 180


def test_a_rate_limit_is_retried_for_as_long_as_other_requests_succeed(clock):
    retrier = Retrier(clock)

    def send_request():
        retrier.call(lambda: "another request")
        if sum(clock.delays) < 1000:
            raise RateLimitError("answered 429")
        return "done"

    assert retrier.call(send_request) == "done"


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
def test_retry_after_sets_the_delay(clock, header):
    headers = {
        "seconds": {"retry-after": "40"},
        "milliseconds": {"retry-after-ms": "40000"},
        "date": {"retry-after": email.utils.formatdate(time.time() + 40)},
    }
    statuses = iter([503, 200])
    Retrier(clock).call(lambda: raise_if_transient(next(statuses), headers[header], "is busy"))
    assert clock.delays == [pytest.approx(40, abs=3)]


def test_a_very_long_retry_after_is_reported_at_once(clock):
    with pytest.raises(RateLimitError, match="60 minutes"):
        Retrier(clock).call(lambda: raise_if_transient(429, {"retry-after": "3600"}, "answered 429"))
    assert clock.delays == []


def test_cancellation_stops_the_retries(clock):
    clock.set()
    with pytest.raises(TransientError):
        Retrier(clock).call(lambda: raise_error(TransientError("is down")))
    assert len(clock.delays) == 1
