"""The contract between an agent and the work that it does on one partition."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from typing import Generic

from state.store import Changes
from streams.broker import Batch, Outbox
from streams.topics import T

PendingChanges = Callable[[], Awaitable[Changes]]


class Processor(ABC, Generic[T]):
    """Its calls never overlap, but the result of `snapshot` may run beside them."""

    @abstractmethod
    async def load(self) -> None:
        """Reads the state of the last checkpoint."""

    @abstractmethod
    async def process(self, batch: Batch[T]) -> Outbox:
        """The same records must give the same messages. Bad ones go to `batch.set_aside`.

        If it raises StoreUnavailable, the processor is dropped, and the records come again.
        """

    @abstractmethod
    def snapshot(self) -> PendingChanges:
        """Captures what changed since the last call. The result may read the store, and may be retried."""

    async def caught_up(self, now: float) -> Outbox:
        """Called about once a second while no backlog waits."""
        return {}

    @property
    def quiet_bytes(self) -> int:
        """Of the small things in memory that `shed` could drop."""
        return 0

    @property
    def busy_sizes(self) -> Collection[int]:
        """Of each of the large ones."""
        return ()

    @property
    def is_overdue(self) -> bool:
        """So much waits to be stored that the next checkpoint cannot wait."""
        return False

    @property
    def reads(self) -> int:
        """How often `process` has read state that another worker might have stored."""
        return 0

    def needs_store(self, batch: Batch[T]) -> bool:
        """Whether some of the state that the batch needs is not in memory."""
        return False

    def stored(self) -> None:
        """The last snapshot is safe in the store."""

    def shed(self, excess_bytes: float, are_busy: bool) -> int:
        """Drops about so much from memory, and returns how much."""
        return 0
