"""What every agent does with its partitions: take them over, process, publish, and then checkpoint.

A checkpoint holds only state whose messages are acknowledged. So a crash repeats identical messages, and
neither loses one nor counts a record twice. While the store is away, the work goes on from memory.

There are two locks, taken in this order. `_storing` is held while a partition is loaded or saved. `_turn` is
held while the state in memory is ahead of what is published. A checkpoint needs the turn only for its
snapshot, so live posts do not wait for the store.

If the broker is slow to take a partition's messages, that partition alone waits: it is neither read nor
checkpointed until they are out. So one broker that is down does not stop the partitions of the others.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

from agents import budget, metrics
from agents.dead_letters import DeadLetterLog
from agents.processor import PendingChanges, Processor
from agents.stalls import Stalls
from state.lease import Lease
from state.store import Conflict, Store, StoreUnavailable
from streams.broker import Batch, Broker, Feed, Outbox, Place
from streams.topics import DEAD_LETTERS, Stream, T

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 3.0
# Checkpoints are spaced out further if they would take more of a core than this.
CHECKPOINT_SHARE = 0.1
# A partition counts as caught up while its records are at most this old.
CAUGHT_UP_SECONDS = 5.0
# A poll that brings more records than this has found a backlog.
BACKLOG_RECORDS = 5000
# Time to hear from the group after a conflict, so as not to take a partition back from its new owner.
CONFLICT_SECONDS = 3.0
# Between attempts to place a partition whose broker is down.
PLACE_SECONDS = 1.0
# How long the other partitions wait while one's messages go out.
PUBLISH_SECONDS = 3.0
UNPUBLISHED = "Kafka has not taken its messages, so a broker that they go to may be down"


class Checkpoint(NamedTuple):
    changes: PendingChanges
    place: Place


@dataclass
class Held(Generic[T]):
    """A partition in memory, with all before `place` processed, and published unless `publishing` is set."""

    processor: Processor[T]
    lease: Lease
    place: Place
    unsaved: Checkpoint | None = None
    publishing: asyncio.Task[None] | None = None


class Agent(Generic[T]):
    def __init__(
        self,
        name: str,
        feed: Feed[T],
        broker: Broker,
        store: Store,
        processor_for: Callable[[int], Processor[T]],
        budget_bytes: float = math.inf,
    ) -> None:
        self.name = name
        # The partition whose last batch lies furthest back comes first.
        self.held: dict[int, Held[T]] = {}
        # When the consume loop last came round with the broker and the store both answering.
        self.working_at = -math.inf
        self.stalls = Stalls(name)
        self._dead_letters = DeadLetterLog()
        self._feed = feed
        self._broker = broker
        self._store = store
        self._processor_for = processor_for
        self._budget_bytes = budget_bytes
        self._has_shed = False
        self._storing, self._turn = asyncio.Lock(), asyncio.Lock()
        # The partitions whose last call to the store failed.
        self._waiting_for_store: set[int] = set()
        self._looked_at = self._claim_after = 0.0
        self._handover_error: Exception | None = None
        feed.before_handover = self._hand_over

    async def fetch(self) -> list[Batch[T]]:
        """The next batches, perhaps none. Each result must be handled before the next call."""
        if self._handover_error:
            raise self._handover_error
        for partition in (self.held.keys() | self._waiting_for_store) - self._feed.partitions:
            self._drop(partition)
        unplaced = self._feed.unplaced - self._still_publishing()
        if unplaced and time.monotonic() >= self._claim_after:
            with suppress(StoreUnavailable):
                await self._place(sorted(unplaced))
        if time.monotonic() >= self._looked_at + 1:
            await self._look_around()
        if not (batches := await self._feed.poll()):
            await self._keep_within_budget(budget.FRUGAL_SHARE)
            # Only when idle, since a busy agent would fill the same pages again at once.
            if self._has_shed:
                budget.return_freed_memory()
                self._has_shed = False
        return batches

    async def handle(self, batches: list[Batch[T]]) -> None:
        if sum(len(batch.records) for batch in batches) <= BACKLOG_RECORDS:
            # What one batch loads may have to go before the next loads more.
            for some in [[batch] for batch in batches] if any(map(self._needs_store, batches)) else [batches]:
                await self._take_turn(some)
                await self._keep_within_budget(1)
            return
        oldest = min(batch.arrivals[0] for batch in batches if batch.arrivals)
        # A short hiccup must not cost the boards in memory, or it would not stay short.
        share = 1 if oldest > time.time() - CAUGHT_UP_SECONDS else budget.FRUGAL_SHARE
        while batches:
            # A backlog leaves the event loop no idle time, so a checkpoint beside it would crawl.
            async with self._storing:
                await self._take_turn([batches.pop(0)])
            await self._keep_within_budget(share)

    async def keep_checkpointing(self) -> None:
        cpu_seconds = 0.0
        while True:
            await asyncio.sleep(max(CHECKPOINT_SECONDS, cpu_seconds / CHECKPOINT_SHARE))
            with suppress(StoreUnavailable):
                cpu_seconds = await self.checkpoint()

    async def checkpoint(self) -> float:
        """A partition at a time, so that memory does not spike. Returns the CPU time that it took."""
        cpu_seconds = sum([await self._save(partition) for partition in list(self.held)])
        await self._feed.commit(
            {partition: held.lease.cursor.offset for partition, held in self.held.items()}
        )
        return cpu_seconds

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """With no batch and no checkpoint half done."""
        async with self._storing, self._turn:
            yield

    def _needs_store(self, batch: Batch[T]) -> bool:
        return batch.partition in self.held and self.held[batch.partition].processor.needs_store(batch)

    async def _take_turn(self, batches: list[Batch[T]]) -> None:
        async with self._turn:
            try:
                await self._process_and_publish(batches)
            except BaseException:
                # No checkpoint may cover messages that did not go out.
                self.held.clear()
                raise

    async def _process_and_publish(self, batches: list[Batch[T]]) -> None:
        outboxes: dict[int, dict[Stream[Any], list[Any]]] = defaultdict(lambda: defaultdict(list))
        caused_at = time.time()
        for batch in batches:
            if (messages := await self._process(batch)) is not None:
                held = self.held[batch.partition] = self.held.pop(batch.partition)
                first, last = batch.arrivals[:1], batch.arrivals[-1:]
                held.place = Place(batch.end, last[0] if last else held.place.arrived)
                if not batch.rebuilding:
                    caused_at = min([caused_at, *first])
                    self._dead_letters.note(batch.dead_letters, time.monotonic())
                    for stream, some in [*messages.items(), (DEAD_LETTERS, batch.dead_letters)]:
                        outboxes[batch.partition][stream] += some
        await self._publish(outboxes, max(caused_at, 0))

    async def _publish(self, outboxes: Mapping[int, Outbox], caused_at: float) -> None:
        """Each partition's messages apart. Call it while holding the turn."""

        async def publish(outbox: Outbox) -> None:
            await self._broker.publish(outbox, caused_at)
            metrics.count_published(outbox, caused_at)

        tasks = []
        for partition, outbox in outboxes.items():
            if any(outbox.values()) and (held := self.held.get(partition)):
                held.publishing = asyncio.create_task(publish(outbox))
                tasks.append(held.publishing)
        if tasks:
            await asyncio.wait(tasks, timeout=PUBLISH_SECONDS)
            for partition in self._still_publishing():
                self._feed.unplace(partition)

    def _still_publishing(self) -> set[int]:
        """Raises the error of any publishing that has failed."""
        for held in self.held.values():
            if held.publishing and held.publishing.done():
                held.publishing.result()
                held.publishing = None
        return {partition for partition, held in self.held.items() if held.publishing}

    async def _process(self, batch: Batch[T]) -> Outbox | None:
        """None if the batch must be left. It comes again once its partition is placed anew."""
        held = self.held.get(batch.partition)
        if held is None or batch.partition in self._feed.unplaced:
            return None
        try:
            reads = held.processor.reads
            async with _blaming_change(held.lease):
                messages = await held.processor.process(batch)
            # The store may hold another worker's state by now, or an older one.
            if held.processor.reads > reads and not await held.lease.is_held():
                raise Conflict
        except StoreUnavailable as error:
            self._wait_for_store(batch.partition, error)
            self._drop(batch.partition, keep_waiting=True)
        except Conflict:
            self._lose(batch.partition)
        else:
            return messages if self.held.get(batch.partition) is held else None
        return None

    async def _save(self, partition: int) -> float:
        async with self._storing:
            started = time.process_time()
            if held := self.held.get(partition):
                with self._using_store(partition):
                    await self._store_up_to_now(partition, held)
            return time.process_time() - started

    async def _store_up_to_now(self, partition: int, held: Held[T]) -> None:
        if held.unsaved:
            await self._write(held, held.unsaved)
        async with self._turn:
            is_published = partition in self.held and not held.publishing
            if is_published and held.place.offset != held.lease.cursor.offset:
                held.unsaved = Checkpoint(held.processor.snapshot(), held.place)
        if held.unsaved:
            await self._write(held, held.unsaved)
        elif not await held.lease.is_held():
            raise Conflict

    async def _write(self, held: Held[T], checkpoint: Checkpoint) -> None:
        with metrics.checkpoint_seconds.labels(self.name).time():
            async with _blaming_change(held.lease):
                changes = await checkpoint.changes()
            await held.lease.save(changes, *checkpoint.place)
        held.unsaved = None
        held.processor.stored()

    async def _keep_within_budget(self, share: float) -> None:
        processors = {partition: held.processor for partition, held in self.held.items()}
        self._has_shed |= await budget.keep_within(self._budget_bytes, share, processors, self._save)

    async def _place(self, partitions: list[int]) -> None:
        for partition in partitions:
            await self._claim(partition)
        claimed = self.held.keys() & partitions & self._feed.partitions
        if places := {partition: self.held[partition].place for partition in claimed}:
            await self._feed.seek(places)
        if claimed & self._feed.unplaced:
            self._claim_after = max(self._claim_after, time.monotonic() + PLACE_SECONDS)

    async def _claim(self, partition: int) -> None:
        async with self._storing:
            with self._using_store(partition):
                if partition not in self.held or not await self.held[partition].lease.is_held():
                    self._drop(partition, keep_waiting=True)
                    lease = await Lease.find(self._store, self.name, partition)
                    processor = self._processor_for(partition)
                    async with _blaming_change(lease):
                        await processor.load()
                    await lease.take()
                    self.held[partition] = Held(
                        processor, lease, Place(lease.cursor.offset, lease.cursor.arrived)
                    )
                    log.info("%s: took partition %d at offset %d", self.name, partition, lease.cursor.offset)

    async def _look_around(self) -> None:
        self._looked_at = time.monotonic()
        working = self._feed.has_joined and not self._waiting_for_store and not self._feed.unplaced
        obstacles, outboxes = {}, {}
        async with self._turn:
            for partition, held in list(self.held.items()):
                (lag, obstacle), now = await self._feed.progress(partition), time.time()
                if obstacle or held.publishing:
                    obstacles[partition] = obstacle or UNPUBLISHED
                if lag is None or partition not in self.held:
                    working = False
                    continue
                metrics.consumer_lag.labels(self.name, partition).set(lag)
                if not self._waiting_for_store and (lag == 0 or held.place.arrived > now - CAUGHT_UP_SECONDS):
                    with suppress(StoreUnavailable):
                        outboxes[partition] = await held.processor.caught_up(now)
            await self._publish(outboxes, time.time())
        self.stalls.update(obstacles, time.monotonic())
        self._dead_letters.note((), time.monotonic())
        if working:
            self.working_at = time.monotonic()

    async def _hand_over(self) -> None:
        """Spares the next owner from repeating messages. Nothing is lost if the store is away."""
        try:
            with suppress(StoreUnavailable):
                await self.checkpoint()
        except Exception as error:
            # The feed would swallow it, and a later checkpoint might store what this one left half done.
            self.held.clear()
            self._handover_error = error

    @contextmanager
    def _using_store(self, partition: int) -> Iterator[None]:
        try:
            yield
        except Conflict:
            self._lose(partition)
        except StoreUnavailable as error:
            self._wait_for_store(partition, error)
            raise
        if self._waiting_for_store == {partition}:
            log.info("%s: %s is back", self.name, self._store.name)
        self._waiting_for_store.discard(partition)

    def _wait_for_store(self, partition: int, error: StoreUnavailable) -> None:
        if not self._waiting_for_store:
            log.warning("%s: waiting for %s", self.name, error)
        metrics.failures.labels("store").inc()
        self._waiting_for_store.add(partition)

    def _lose(self, partition: int) -> None:
        log.warning("%s: partition %d has a new owner, or the store lost it", self.name, partition)
        metrics.failures.labels("conflict").inc()
        self._drop(partition)
        self._claim_after = time.monotonic() + CONFLICT_SECONDS

    def _drop(self, partition: int, *, keep_waiting: bool = False) -> None:
        self._feed.unplace(partition)
        if not keep_waiting:
            self._waiting_for_store.discard(partition)
        if held := self.held.pop(partition, None):
            if held.publishing:
                held.publishing.cancel()
            metrics.consumer_lag.remove(self.name, partition)


@asynccontextmanager
async def _blaming_change(lease: Lease) -> AsyncIterator[None]:
    """State that is emptied or rewritten while it is read looks damaged, and is not."""
    try:
        yield
    except StoreUnavailable:
        raise
    except Exception:
        if await lease.is_held():
            raise
        raise Conflict from None
