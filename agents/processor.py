"""The contract between an agent and the work that it does on one partition."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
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
        """The same records must give the same messages. Bad ones go to `batch.set_aside`."""

    @abstractmethod
    def snapshot(self) -> PendingChanges:
        """Captures what changed since the last call. The result may read the store, and may be retried."""

    async def caught_up(self, now: float) -> Outbox:
        """Called about once a second while no backlog waits."""
        return {}

    @property
    def sheddable_bytes(self) -> int:
        """The state in memory that `shed` could drop once it is stored."""
        return 0

    def stored(self) -> None:
        """The last snapshot is safe in the store."""

    def shed(self, excess_bytes: int) -> None:
        """Drops about so much from memory, but only what the store holds."""

    async def load_for(self, batch: Batch[T]) -> bool:
        """Reads what the batch needs and is not in memory. Returns whether there was any."""
        return False
