"""The retry policy for every HTTP request."""

import email.utils
import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import tenacity

logger = logging.getLogger(__name__)
Returned = TypeVar("Returned")

INITIAL_BACKOFF_SECONDS = 0.25
MAX_RETRY_AFTER_SECONDS = 300
#: Longer than two windows of a per-minute quota.
RATE_LIMIT_TIMEOUT_SECONDS = 150


class TransientError(Exception):
    """A failure that a later attempt may not repeat.

    Args:
        reason: What the server did, such as "answered 503".
        retry_after: The delay in seconds that the server requested.
    """

    max_attempts = 10
    max_backoff_seconds = 8

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class UnreachableError(TransientError):
    """The connection was refused or timed out."""

    max_attempts = 5


class RateLimitError(TransientError):
    """The server answered 429. It is retried by time, not by attempt count."""

    max_backoff_seconds = 20


def raise_if_transient(status: int, headers: Any, reason: str) -> None:
    """Raise a TransientError with `reason` and the delay in `headers` if `status` is retryable."""
    if status == 429:
        raise RateLimitError(reason, _parse_retry_after(headers))
    if status >= 500 or status in (408, 409):
        raise TransientError(reason, _parse_retry_after(headers))


def _parse_retry_after(headers: Any) -> float:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return float(headers.get("retry-after", 0))
    except ValueError:
        date = email.utils.parsedate_tz(headers.get("retry-after", ""))
        return email.utils.mktime_tz(date) - time.time() if date else 0


@dataclass
class Retrier:
    """Retries the requests to one server, with exponential backoff. Threads can share it."""

    #: Set to interrupt every backoff.
    cancelled: threading.Event = field(default_factory=threading.Event)
    success_count: int = 0

    def call(self, send_request: Callable[[], Returned]) -> Returned:
        """Return the result of `send_request`, or raise its last TransientError after all retries."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=_compute_delay,
            stop=_RetryBudget(self, self.success_count).is_exhausted,
            sleep=self._sleep,
            reraise=True,
        )
        result = retrying(send_request)
        self.success_count += 1
        return result

    def _sleep(self, seconds: float) -> None:
        logger.debug("Retrying a request in %.1f s", seconds)
        if self.cancelled.wait(seconds):
            raise TransientError("was not retried, because another request failed")


@dataclass
class _RetryBudget:
    """The retries that one request has used."""

    retrier: Retrier
    last_success_count: int
    failure_count: int = 0
    rate_limited_seconds: float = 0

    def is_exhausted(self, state: tenacity.RetryCallState) -> bool:
        """Record the failed attempt in `state`, and return whether to stop."""
        error = _get_error(state)
        if error.retry_after > MAX_RETRY_AFTER_SECONDS:
            error.args = (f"requests a delay of {error.retry_after / 60:.0f} minutes",)
            return True
        if not isinstance(error, RateLimitError):
            self.failure_count += 1
            return self.failure_count >= error.max_attempts
        # While other requests succeed, the quota is being renewed and this one is only queued.
        if self.retrier.success_count != self.last_success_count:
            self.last_success_count = self.retrier.success_count
            self.rate_limited_seconds = 0
        has_timed_out = self.rate_limited_seconds >= RATE_LIMIT_TIMEOUT_SECONDS
        self.rate_limited_seconds += state.upcoming_sleep
        return has_timed_out


def _compute_delay(state: tenacity.RetryCallState) -> float:
    error = _get_error(state)
    backoff = min(INITIAL_BACKOFF_SECONDS * 2 ** (state.attempt_number - 1), error.max_backoff_seconds)
    return max(error.retry_after, backoff * random.uniform(0.5, 1))


def _get_error(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error
