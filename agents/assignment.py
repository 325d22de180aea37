"""The partitions that the consumer group has given an agent: loading them, saving them and losing them.

While the store is away, the partitions in memory go on working.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic

from agents import metrics
from agents.partition import Partition
from agents.processor import Processor
from state.lease import Lease
from state.store import Conflict, Store, StoreUnavailable
from streams.broker import Messages, PolledBatch, Subscription
from streams.topics import T

log = logging.getLogger(__name__)

# Time to hear from the group after a conflict, so as not to take a partition back from its new owner.
CONFLICT_SECONDS = 3.0
# Between attempts to seek in a partition whose broker is down.
SEEK_SECONDS = 1.0


class Assignment(Generic[T]):
    # It is set when the consumer starts.
    subscription: Subscription[T]

    def __init__(self, agent: str, store: Store, processor_for: Callable[[int], Processor[T]]) -> None:
        # Those in memory, by number. The one that has gone longest without a batch comes first.
        self.partitions: dict[int, Partition[T]] = {}
        # The partitions whose last call to the store failed.
        self.waiting_for_store: set[int] = set()
        # Held while a partition is loaded or saved. Whoever needs both locks takes this one first.
        self.storing = asyncio.Lock()
        # Held while the state in memory is ahead of what is published. A checkpoint needs it only for its
        # snapshot, so live posts do not wait for the store.
        self.processing = asyncio.Lock()
        self._agent = agent
        self._store = store
        self._processor_for = processor_for
        self._resume_after = 0.0

    async def update(self) -> None:
        """Drops the partitions that the group has taken away, and resumes those that are paused."""
        for number in (self.partitions.keys() | self.waiting_for_store) - self.subscription.partitions:
            self._drop(number)
        paused = self.subscription.paused - self.still_publishing()
        if paused and time.monotonic() >= self._resume_after:
            with suppress(StoreUnavailable):
                await self._resume(sorted(paused))

    def still_publishing(self) -> set[int]:
        return {number for number, partition in self.partitions.items() if partition.is_still_publishing()}

    def bytes_to_load(self, batch: PolledBatch[T]) -> int:
        partition = self.partitions.get(batch.partition)
        return partition.processor.bytes_to_load(batch) if partition else 0

    async def process(self, batch: PolledBatch[T]) -> Messages | None:
        """None if the batch must be left. It comes again when its partition is resumed."""
        number = batch.partition
        if (partition := self.partitions.get(number)) is None or number in self.subscription.paused:
            return None
        try:
            messages = await partition.process(batch)
        except StoreUnavailable as error:
            self._wait_for_store(number, error)
            self._drop(number, keep_waiting=True)
        except Conflict:
            self._lose(number)
        else:
            # A checkpoint may have found the lease lost in the meantime.
            if self.partitions.get(number) is partition:
                self.partitions[number] = self.partitions.pop(number)
                return messages
        return None

    async def save(self, number: int) -> float:
        """Returns the CPU time that it took."""
        async with self.storing:
            started = time.process_time()
            if partition := self.partitions.get(number):
                with self._using_store(number):
                    # A checkpoint that failed comes first, since the next one builds on it.
                    await partition.save()
                    async with self.processing:
                        if number in self.partitions:
                            partition.snapshot()
                    await (partition.save() if partition.unsaved else partition.check_lease())
            return time.process_time() - started

    async def _resume(self, numbers: list[int]) -> None:
        for number in numbers:
            await self._load(number)
        loaded = self.partitions.keys() & numbers & self.subscription.partitions
        if positions := {number: self.partitions[number].position for number in loaded}:
            await self.subscription.seek(positions)
        if loaded & self.subscription.paused:
            self._resume_after = max(self._resume_after, time.monotonic() + SEEK_SECONDS)

    async def _load(self, number: int) -> None:
        """Unless it is in memory, and no other worker has owned it since."""
        async with self.storing:
            with self._using_store(number):
                if number not in self.partitions or not await self.partitions[number].lease.is_held():
                    self._drop(number, keep_waiting=True)
                    lease = await Lease.find(self._store, self._agent, number)
                    partition = Partition(self._agent, self._processor_for(number), lease)
                    await partition.load()
                    self.partitions[number] = partition
                    log.info("%s: took partition %d at offset %d", self._agent, number, lease.cursor.offset)

    @contextmanager
    def _using_store(self, number: int) -> Iterator[None]:
        try:
            yield
        except Conflict:
            self._lose(number)
        except StoreUnavailable as error:
            self._wait_for_store(number, error)
            raise
        if self.waiting_for_store == {number}:
            log.info("%s: %s is back", self._agent, self._store.name)
        self.waiting_for_store.discard(number)

    def _wait_for_store(self, number: int, error: StoreUnavailable) -> None:
        if not self.waiting_for_store:
            log.warning("%s: waiting for %s", self._agent, error)
        metrics.failures.labels("store").inc()
        self.waiting_for_store.add(number)

    def _lose(self, number: int) -> None:
        log.warning("%s: partition %d has a new owner, or the store lost it", self._agent, number)
        metrics.failures.labels("conflict").inc()
        self._drop(number)
        self._resume_after = time.monotonic() + CONFLICT_SECONDS

    def _drop(self, number: int, *, keep_waiting: bool = False) -> None:
        self.subscription.pause(number)
        if not keep_waiting:
            self.waiting_for_store.discard(number)
        if partition := self.partitions.pop(number, None):
            if partition.publishing:
                partition.publishing.cancel()
            metrics.consumer_lag.remove(self._agent, number)
