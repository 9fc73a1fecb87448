"""A stub step, and a clock for retries."""

import threading
from dataclasses import dataclass, field

from unshortcut.core.step import Step


@dataclass(frozen=True)
class UppercaseStep(Step):
    """Converts texts to upper case, records them, and fails on `failing_text`."""

    version: int | None = 1
    failing_text: str | None = None
    received_texts: list[str] = field(default_factory=list)

    title = "Converting to upper case"
    batch_size = 1

    def get_cache_config(self):
        return None if self.version is None else {"version": self.version}

    def is_cacheable(self, value):
        return bool(value)

    def __call__(self, batch):
        if self.failing_text in batch:
            raise RuntimeError(self.failing_text)
        self.received_texts.extend(batch)
        return [text.upper() for text in batch]


class SimulatedClock(threading.Event):
    """A Retrier's cancellation event that records each delay and returns at once."""

    def __init__(self):
        super().__init__()
        self.delays = []

    def wait(self, timeout=None):
        self.delays.append(timeout)
        return self.is_set()
