"""What stands in for faust's consumer under each agent: poll, process, publish, and then checkpoint.

A checkpoint holds only state whose messages are acknowledged. So a crash repeats identical messages, and
neither loses one nor counts a record twice.

If the broker is slow to take a partition's messages, that partition alone waits: it is neither read nor
checkpointed until they are out. So one broker that is down does not stop the partitions of the others.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Generic, Self

import faust

from agents import budget, metrics
from agents.assignment import Assignment
from agents.dead_letters import DeadLetterLog
from agents.processor import Processor
from agents.service import Service
from agents.stalls import Stalls
from state.store import Store, StoreUnavailable
from streams.broker import Broker, Messages, PolledBatch
from streams.topics import DEAD_LETTERS, Stream, T

CHECKPOINT_SECONDS = 3.0
# Checkpoints are spaced out further if they would take more of a core than this.
CHECKPOINT_SHARE = 0.1
# A partition counts as caught up while its records are at most this old.
CAUGHT_UP_SECONDS = 5.0
# A poll that brings more records than this has found a backlog.
BACKLOG_RECORDS = 5000
# How long the other partitions wait while one's messages go out.
PUBLISH_SECONDS = 3.0
# Freed memory goes back to the system no more often, since a busy agent soon fills some of it again.
TRIM_SECONDS = 1.0
UNPUBLISHED = "Kafka has not taken its messages, so a broker that they go to may be down"


class Consumer(Service, Generic[T]):
    def __init__(
        self,
        name: str,
        stream: Stream[T],
        broker: Broker,
        store: Store,
        processor_for: Callable[[int], Processor[T]],
        storing: bool = True,
        budget_bytes: float = math.inf,
    ) -> None:
        super().__init__()
        self.name = name
        self.assignment = Assignment(name, store, processor_for)
        # When it last polled with the broker and the store both answering.
        self.working_at = -math.inf
        self.stalls = Stalls(name)
        self._dead_letters = DeadLetterLog()
        self._stream = stream
        self._broker = broker
        self._is_storing = storing
        self._budget_bytes = budget_bytes
        self._has_evicted = False
        self._trimmed_at = 0.0
        self._checked_at = 0.0

    async def on_start(self) -> None:
        self.assignment.subscription = self._subscription = await self._broker.subscribe(
            self._stream, self.name
        )
        self._subscription.before_rebalance = self._before_rebalance

    async def on_stop(self) -> None:
        # With both locks, no batch and no checkpoint is half done.
        async with self.assignment.storing, self.assignment.processing:
            await self.cancel_tasks()
        if self._is_storing and self.started and not self.crashed:
            await self.checkpoint()

    async def poll(self) -> list[PolledBatch[T]]:
        """The next batches, perhaps none. Each result must be handled before the next call."""
        await self.assignment.update()
        # Not on a timer, which would find an agent healthy even while it is stuck.
        if time.monotonic() >= self._checked_at + 1:
            await self._check_progress()
        if not (batches := await self._subscription.poll()):
            await self._keep_within_budget(budget.REDUCED_SHARE)
        return batches

    async def handle(self, batches: list[PolledBatch[T]]) -> None:
        if sum(len(batch.records) for batch in batches) <= BACKLOG_RECORDS:
            # What one batch loads may have to go before the next loads more.
            will_load = any(map(self.assignment.bytes_to_load, batches))
            for some in [[batch] for batch in batches] if will_load else [batches]:
                await self._process_and_publish(some)
                await self._keep_within_budget(1)
            return
        oldest = min(batch.arrivals[0] for batch in batches if batch.arrivals)
        # A short backlog keeps its boards in memory, since loading them again would make it a long one.
        share = 1 if oldest > time.time() - CAUGHT_UP_SECONDS else budget.REDUCED_SHARE
        while batches:
            if room := self.assignment.bytes_to_load(batches[0]):
                await self._keep_within_budget(share, room)
            # A backlog leaves the event loop no idle time, so a checkpoint beside it would crawl.
            async with self.assignment.storing:
                await self._process_and_publish([batches.pop(0)])
            await self._keep_within_budget(share)

    async def checkpoint(self) -> float:
        """A partition at a time, so that memory does not spike. Returns the CPU time that it took."""
        partitions = self.assignment.partitions
        cpu_seconds = sum([await self.assignment.save(number) for number in list(partitions)])
        await self._subscription.commit(
            {number: its.lease.cursor.offset for number, its in partitions.items()}
        )
        return cpu_seconds

    @Service.task
    async def _keep_checkpointing(self) -> None:
        cpu_seconds = 0.0
        while self._is_storing and not self.should_stop:
            await self.sleep(max(CHECKPOINT_SECONDS, cpu_seconds / CHECKPOINT_SHARE))
            if not self.should_stop:
                with suppress(StoreUnavailable):
                    cpu_seconds = await self.checkpoint()

    async def _before_rebalance(self) -> None:
        """Spares the next owner from repeating messages. Nothing is lost if the store is away."""
        try:
            with suppress(StoreUnavailable):
                if not self.crashed:
                    await self.checkpoint()
        except Exception as error:
            # aiokafka would swallow it, and a later checkpoint might store what this one left half done.
            self.assignment.partitions.clear()
            await self.crash(error)

    async def _process_and_publish(self, batches: list[PolledBatch[T]]) -> None:
        async with self.assignment.processing:
            try:
                if not self.should_stop:
                    await self._publish(*await self._process(batches))
            except BaseException:
                # No checkpoint may cover messages that did not go out.
                self.assignment.partitions.clear()
                raise

    async def _process(self, batches: list[PolledBatch[T]]) -> tuple[Mapping[int, Messages], float]:
        """Returns each partition's messages, and when the oldest record behind them arrived."""
        outputs: dict[int, dict[Stream[Any], list[Any]]] = defaultdict(lambda: defaultdict(list))
        caused_at = time.time()
        for batch in batches:
            messages = await self.assignment.process(batch)
            if messages is not None and not batch.rebuilding:
                caused_at = min([caused_at, *batch.arrivals[:1]])
                self._dead_letters.note(batch.dead_letters, time.monotonic())
                for stream, some in [*messages.items(), (DEAD_LETTERS, batch.dead_letters)]:
                    outputs[batch.partition][stream] += some
        return outputs, max(caused_at, 0)

    async def _publish(self, outputs: Mapping[int, Messages], caused_at: float) -> None:
        """Call it while holding the lock for processing."""
        tasks = [
            partition.start_publishing(self._broker, messages, caused_at)
            for number, messages in outputs.items()
            if any(messages.values()) and (partition := self.assignment.partitions.get(number))
        ]
        if tasks:
            await asyncio.wait(tasks, timeout=PUBLISH_SECONDS)
            for number in self.assignment.still_publishing():
                self._subscription.pause(number)

    async def _keep_within_budget(self, share: float, room: int = 0) -> None:
        """It leaves `room` for what is about to be loaded, up to half of the budget."""
        budget_bytes = max(self._budget_bytes - room, self._budget_bytes / 2)
        processors = {number: its.processor for number, its in self.assignment.partitions.items()}
        save = self.assignment.save
        self._has_evicted |= await budget.keep_within(budget_bytes, share, processors, save)
        if self._has_evicted and time.monotonic() >= self._trimmed_at + TRIM_SECONDS:
            budget.return_freed_memory()
            self._has_evicted, self._trimmed_at = False, time.monotonic()

    async def _check_progress(self) -> None:
        """Notes each partition's lag and what stalls it, and tells the processors that have caught up."""
        self._checked_at, assignment = time.monotonic(), self.assignment
        working = (
            self._subscription.has_joined
            and not assignment.waiting_for_store
            and not self._subscription.paused
        )
        obstacles, outputs = {}, {}
        async with assignment.processing:
            for number, partition in list(assignment.partitions.items()):
                (lag, obstacle), now = await self._subscription.progress(number), time.time()
                if obstacle or partition.publishing:
                    obstacles[number] = obstacle or UNPUBLISHED
                if lag is None or number not in assignment.partitions:
                    working = False
                    continue
                metrics.consumer_lag.labels(self.name, number).set(lag)
                is_caught_up = lag == 0 or partition.position.arrived > now - CAUGHT_UP_SECONDS
                if is_caught_up and not assignment.waiting_for_store:
                    with suppress(StoreUnavailable):
                        outputs[number] = await partition.processor.caught_up(now)
            await self._publish(outputs, time.time())
        self.stalls.update(obstacles, time.monotonic())
        self._dead_letters.note((), time.monotonic())
        if working:
            self.working_at = time.monotonic()


class ConsumerChannel(faust.Channel[Any]):
    """It polls when its agent asks for the next value, so nothing queues up and faust sees only batches."""

    def __init__(self, app: faust.App, consumer: Consumer[Any]) -> None:
        super().__init__(app, is_iterator=True)
        self._consumer = consumer

    def clone(self, **_options: Any) -> Self:
        """faust gives each reader a copy, and this channel has one reader."""
        return self

    async def __anext__(self) -> Any:
        if self._consumer.should_stop:
            raise StopAsyncIteration
        return await self._consumer.poll()
