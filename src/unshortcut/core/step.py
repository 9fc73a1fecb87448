"""A `Step` applies a frozen model to each item. A `Runner` caches, batches and distributes it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


class Step(ABC, Generic[Item, Value]):
    """Maps each item of a batch to a JSON value or a NumPy array. Weights load on the first call."""

    #: The step waits on a server, so its batches run concurrently and on this machine.
    remote = False

    @property
    @abstractmethod
    def title(self) -> str:
        """The step's name in progress bars and in `unshortcut cache`."""

    @abstractmethod
    def get_cache_config(self) -> dict[str, Any] | None:
        """Return everything except the item that determines a value, or None to disable caching."""

    @abstractmethod
    def __call__(self, batch: Sequence[Any]) -> Sequence[Value]:
        """Return one value for each input in `batch`."""

    @property
    def batch_size(self) -> int:
        """The number of items per call, which is also the number committed to the cache at once."""
        return 256

    def get_item_key(self, item: Item) -> str:
        """Return the part of the cache key that identifies `item`."""
        return str(item)

    def estimate_cost(self, item: Item) -> int:
        """Return the relative cost of `item`. Items of similar cost are batched together."""
        return len(self.get_item_key(item)) + 20

    def prepare_inputs(self, items: Sequence[Item], runner: "Runner") -> Sequence[Any]:
        """Return the inputs of `__call__` for the uncached `items`, running other steps on `runner`."""
        return items

    def is_cacheable(self, value: Value) -> bool:
        """Return False if `value` is a failure that the next run should retry."""
        return True

    def cancel_requests(self) -> None:
        """Interrupt the pending requests of a remote step, after Ctrl-C."""


class Runner(Protocol):
    """Executes steps."""

    #: The number of values that the latest `run` did not find in the cache.
    computed_count: int

    def run(self, step: Step[Item, Value], items: Sequence[Item]) -> list[Value]:
        """Return the value of `step` for each of `items`."""
