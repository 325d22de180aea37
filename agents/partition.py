"""One partition that an agent owns: its processor, its lease, and how far it has got."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Generic, NamedTuple

from agents import metrics
from agents.processor import PendingWrites, Processor
from state.lease import Lease
from state.store import Conflict, StoreUnavailable
from streams.broker import Broker, Messages, PolledBatch, ReadPosition
from streams.topics import T


class Checkpoint(NamedTuple):
    changes: PendingWrites
    position: ReadPosition


class Partition(Generic[T]):
    """Whatever uses the store may raise StoreUnavailable, or Conflict if the lease is lost."""

    def __init__(self, agent: str, processor: Processor[T], lease: Lease) -> None:
        self.processor = processor
        self.lease = lease
        # All before it is processed, and also published unless `publishing` is set.
        self.position = ReadPosition(lease.cursor.offset, lease.cursor.arrived)
        self.publishing: asyncio.Task[None] | None = None
        # It is kept until the store has taken it, since a snapshot holds only what has changed.
        self.unsaved: Checkpoint | None = None
        self._agent = agent

    async def load(self) -> None:
        """Reads the last checkpoint, and then takes the lease from the last owner."""
        async with self._suspecting_conflict():
            await self.processor.load()
        await self.lease.take()

    async def process(self, batch: PolledBatch[T]) -> Messages:
        reads = self.processor.reads
        async with self._suspecting_conflict():
            messages = await self.processor.process(batch)
        if self.processor.reads > reads:
            # What it has read may be another worker's state, or an older one.
            await self.check_lease()
        self.position = ReadPosition(
            batch.end, batch.arrivals[-1] if batch.arrivals else self.position.arrived
        )
        return messages

    def start_publishing(self, broker: Broker, messages: Messages, caused_at: float) -> asyncio.Task[None]:
        async def publish() -> None:
            await broker.publish(messages, caused_at)
            metrics.count_published(messages, caused_at)

        self.publishing = asyncio.create_task(publish())
        return self.publishing

    def is_still_publishing(self) -> bool:
        """Raises the error with which publishing has failed, if it has."""
        if self.publishing and self.publishing.done():
            self.publishing.result()
            self.publishing = None
        return self.publishing is not None

    def snapshot(self) -> None:
        """Sets `unsaved`, if there is progress and all its messages are published."""
        if not self.publishing and self.position.offset != self.lease.cursor.offset:
            self.unsaved = Checkpoint(self.processor.snapshot(), self.position)

    async def save(self) -> None:
        if checkpoint := self.unsaved:
            with metrics.checkpoint_seconds.labels(self._agent).time():
                async with self._suspecting_conflict():
                    changes = await checkpoint.changes()
                await self.lease.save(changes, *checkpoint.position)
            self.unsaved = None
            self.processor.stored()

    async def check_lease(self) -> None:
        if not await self.lease.is_held():
            raise Conflict

    @asynccontextmanager
    async def _suspecting_conflict(self) -> AsyncIterator[None]:
        """State looks damaged if another worker rewrites it while it is read, or the store is emptied."""
        try:
            yield
        except StoreUnavailable:
            raise
        except Exception:
            if await self.lease.is_held():
                raise
            raise Conflict from None
