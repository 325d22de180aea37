"""The contract between an agent and the work that it does on one partition."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from typing import Generic

from state.store import Writes
from streams.broker import Messages, PolledBatch
from streams.topics import T

PendingWrites = Callable[[], Awaitable[Writes]]


class Processor(ABC, Generic[T]):
    """Its calls never overlap, but the result of `snapshot` may run beside them."""

    @abstractmethod
    async def load(self) -> None:
        """Reads the state of the last checkpoint."""

    @abstractmethod
    async def process(self, batch: PolledBatch[T]) -> Messages:
        """The same records must give the same messages. Bad ones go to `batch.set_aside`.

        If it raises StoreUnavailable, the processor is dropped, and the records come again.
        """

    @abstractmethod
    def snapshot(self) -> PendingWrites:
        """Captures what changed since the last call. The result may read the store, and may be retried."""

    async def caught_up(self, now: float) -> Messages:
        """Called about once a second while no backlog waits."""
        return {}

    @property
    def quiet_bytes(self) -> int:
        """The total size of the small boards in memory, which `evict` can drop."""
        return 0

    @property
    def busy_sizes(self) -> Collection[int]:
        """The size of each large board in memory."""
        return ()

    @property
    def is_overdue(self) -> bool:
        """So much waits to be stored that the next checkpoint cannot wait."""
        return False

    @property
    def reads(self) -> int:
        """How often `process` has read state that another worker might have stored."""
        return 0

    def bytes_to_load(self, batch: PolledBatch[T]) -> int:
        """About how much more state it will hold at a time for this batch, read from the store."""
        return 0

    def stored(self) -> None:
        """The last snapshot is safe in the store."""

    def evict(self, excess_bytes: float, are_busy: bool) -> int:
        """Drops about so much from memory, and returns how much."""
        return 0
