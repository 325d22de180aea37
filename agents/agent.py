"""What every agent does with its partitions: take them over, process, publish, and then checkpoint.

A checkpoint holds only state whose messages are acknowledged. So a crash repeats identical messages, and
neither loses one nor counts a record twice. While the store is away, the work goes on from memory.
"""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from agents import metrics
from state.lease import Lease
from state.store import Changes, Conflict, Store, StoreUnavailable
from streams.broker import Batch, Broker, Feed, Outbox
from streams.topics import DEAD_LETTERS, Stream, T

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 3.0
# Checkpoints are spaced out further if they would take more of a core than this.
CHECKPOINT_SHARE = 0.1
# A partition counts as caught up while its records are at most this old.
CAUGHT_UP_SECONDS = 5.0

PendingChanges = Callable[[], Awaitable[Changes]]


class Processor(ABC, Generic[T]):
    """An agent's work and state for one partition. Its calls never overlap."""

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


class Checkpoint(NamedTuple):
    changes: PendingChanges
    offset: int
    arrived: float


@dataclass
class Held(Generic[T]):
    """A partition in memory, with all before `offset` processed and published."""

    processor: Processor[T]
    lease: Lease
    offset: int
    arrived: float
    unsaved: Checkpoint | None = None


class Agent(Generic[T]):
    def __init__(
        self,
        name: str,
        feed: Feed[T],
        broker: Broker,
        store: Store,
        processor_for: Callable[[int], Processor[T]],
    ) -> None:
        self.name = name
        self.held: dict[int, Held[T]] = {}
        # When the consume loop last came round with the broker and the store both answering.
        self.working_at: float | None = None
        # Held while the state in memory is ahead of what is published, or is being stored.
        self.turn = asyncio.Lock()
        self._feed = feed
        self._broker = broker
        self._store = store
        self._processor_for = processor_for
        self._store_away = False
        self._looked_at = 0.0
        self._claim_after = 0.0
        self._checkpoint_cpu_seconds = 0.0
        feed.before_handover = self._hand_over

    async def fetch(self) -> list[Batch[T]]:
        """The next batches, perhaps none. Each result must be handled before the next call."""
        for partition in self.held.keys() - self._feed.partitions:
            self._drop(partition)
        if time.monotonic() >= self._claim_after:
            with suppress(StoreUnavailable):
                for partition in sorted(self._feed.unplaced):
                    await self._claim(partition)
        if time.monotonic() >= self._looked_at + 1:
            await self._look_around()
        return await self._feed.poll()

    async def handle(self, batches: list[Batch[T]]) -> None:
        async with self.turn:
            try:
                await self._process_and_publish(batches)
            except BaseException:
                # No checkpoint may cover messages that did not go out.
                self.held.clear()
                raise

    async def keep_checkpointing(self) -> None:
        while True:
            await asyncio.sleep(max(CHECKPOINT_SECONDS, self._checkpoint_cpu_seconds / CHECKPOINT_SHARE))
            with suppress(StoreUnavailable):
                await self.checkpoint()

    async def checkpoint(self) -> None:
        """A partition at a time, so that memory does not spike and batches get their turn in between."""
        self._checkpoint_cpu_seconds = 0.0
        for partition in list(self.held):
            async with self._store_turn(partition):
                if held := self.held.get(partition):
                    started = time.process_time()
                    await self._save(held)
                    self._checkpoint_cpu_seconds += time.process_time() - started
        await self._feed.commit({partition: held.lease.cursor.offset for partition, held in self.held.items()})

    async def _process_and_publish(self, batches: list[Batch[T]]) -> None:
        outbox: dict[Stream[Any], list[Any]] = defaultdict(list)
        caused_at = time.time()
        for batch in batches:
            if held := self.held.get(batch.partition):
                first, last = batch.arrivals[:1], batch.arrivals[-1:]
                messages = await held.processor.process(batch)
                held.offset, held.arrived = batch.end, last[0] if last else held.arrived
                if not batch.rebuilding:
                    caused_at = min([caused_at, *first])
                    for stream, some in [*messages.items(), (DEAD_LETTERS, batch.dead_letters)]:
                        outbox[stream] += some
        await self._broker.publish(outbox, max(caused_at, 0))
        metrics.count_published(outbox, caused_at)

    async def _save(self, held: Held[T]) -> None:
        if held.offset == held.lease.cursor.offset and not await held.lease.is_held():
            raise Conflict
        while held.offset != held.lease.cursor.offset:
            with metrics.checkpoint_seconds.labels(self.name).time():
                held.unsaved = held.unsaved or Checkpoint(
                    held.processor.snapshot(), held.offset, held.arrived
                )
                await held.lease.save(await held.unsaved.changes(), held.unsaved.offset, held.unsaved.arrived)
                held.unsaved = None

    async def _claim(self, partition: int) -> None:
        async with self._store_turn(partition):
            if partition not in self.held or not await self.held[partition].lease.is_held():
                self._drop(partition)
                lease = await Lease.find(self._store, self.name, partition)
                processor = self._processor_for(partition)
                await processor.load()
                await lease.take()
                self.held[partition] = Held(processor, lease, lease.cursor.offset, lease.cursor.arrived)
                log.info("%s: took partition %d at offset %d", self.name, partition, lease.cursor.offset)
            held = self.held[partition]
            await self._feed.seek(partition, held.offset, held.arrived)

    async def _look_around(self) -> None:
        self._looked_at = time.monotonic()
        working = not self._store_away and not self._feed.unplaced
        async with self.turn:
            for partition, held in self.held.items():
                lag, now = await self._feed.lag(partition), time.time()
                if lag is None:
                    working = False
                    continue
                metrics.consumer_lag.labels(self.name, partition).set(lag)
                if not self._store_away and (lag == 0 or held.arrived > now - CAUGHT_UP_SECONDS):
                    with suppress(StoreUnavailable):
                        await self._broker.publish(await held.processor.caught_up(now))
        if working:
            self.working_at = time.monotonic()

    async def _hand_over(self) -> None:
        """Spares the next owner from repeating messages. Nothing is lost if it fails."""
        with suppress(StoreUnavailable):
            await self.checkpoint()

    @asynccontextmanager
    async def _store_turn(self, partition: int) -> AsyncIterator[None]:
        async with self.turn:
            try:
                yield
            except Conflict:
                log.warning("%s: partition %d has a new owner, or the store lost it", self.name, partition)
                metrics.failures.labels("conflict").inc()
                self._drop(partition)
                self._feed.unplaced |= {partition} & self._feed.partitions
                # Time to hear from the group, so as not to take the partition back from its new owner.
                self._claim_after = time.monotonic() + 3
            except StoreUnavailable as error:
                log.warning("%s: waiting for %s", self.name, error)
                metrics.failures.labels("store").inc()
                self._store_away = True
                raise
            self._store_away = False

    def _drop(self, partition: int) -> None:
        if self.held.pop(partition, None):
            metrics.consumer_lag.remove(self.name, partition)
