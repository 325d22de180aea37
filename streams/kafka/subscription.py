"""Reading a Kafka topic in a consumer group, from offsets that the store decides."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Generic

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import (
    CommitFailedError,
    CorruptRecordException,
    IllegalStateError,
    KafkaError,
    OffsetOutOfRangeError,
    UnknownError,
)

from detection.errors import BurstwatchError
from streams.broker import POLL_SECONDS, PolledBatch, Progress, ReadPosition
from streams.codec import InvalidRecord
from streams.kafka import stalls
from streams.kafka.clients import Consumer
from streams.kafka.records import Records
from streams.topics import Stream, T

log = logging.getLogger(__name__)

REQUEST_SECONDS = 5
# With no answer to a fetch for this long, the broker counts as out of reach.
SILENCE_SECONDS = 5
MISSING_TOPIC_SECONDS = 30
# A live stream is polled no more often than this, or each post would be a batch of its own.
GATHER_SECONDS = 0.03
POLL_BYTES = 8_000_000
# A part is one `Records`. Few are taken at a time, since each may be a megabyte.
PARTS_PER_CHUNK = 10


class KafkaSubscription(ConsumerRebalanceListener, Generic[T]):  # type: ignore[misc]
    def __init__(self, consumer: Consumer, stream: Stream[T], topic: str) -> None:
        self.has_joined = False
        self.partitions: set[int] = set()
        self.paused: set[int] = set()
        self.before_rebalance: Callable[[], Awaitable[None]] | None = None
        self._consumer = consumer
        self._stream = stream
        self._topic = topic
        self._committed: dict[int, int] = {}
        self._losses: list[PolledBatch[T]] = []
        self._polled_at = self._topic_seen_at = time.monotonic()
        consumer.subscribe([topic], listener=self)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.has_joined = False
        if self.before_rebalance:
            await self.before_rebalance()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for part in assigned:
            # Any position will do until `seek`. With none, the consumer would raise.
            self._consumer.seek(part, 0)
        self.partitions = {part.partition for part in assigned}
        self.paused = set(self.partitions)
        self.has_joined = True

    async def seek(self, positions: Mapping[int, ReadPosition]) -> None:
        """All at once, because each request may have to wait behind a fetch."""
        wanted = {
            TopicPartition(self._topic, partition): position for partition, position in positions.items()
        }
        # A request for a partition without a leader would hold up those for the others.
        if not (
            wanted := {part: position for part, position in wanted.items() if self._consumer.has_leader(part)}
        ):
            return
        with self._trying(f"find the offsets of {self._topic}"):
            async with asyncio.timeout(REQUEST_SECONDS):
                commits = await asyncio.gather(*map(self._consumer.committed, wanted))
                oldest, ends = await asyncio.gather(
                    self._consumer.beginning_offsets(list(wanted)), self._consumer.end_offsets(list(wanted))
                )
                # Deleting a topic deletes its commits, and the new one may have grown past our offset.
                # So that a missing commit means just that, one is made before anything is read.
                uncommitted = [
                    part for part, committed in zip(wanted, commits, strict=True) if committed is None
                ]
                if unread := {part: 0 for part in uncommitted if not wanted[part].offset}:
                    await self._consumer.commit(unread)
                doubtful = [part for part in uncommitted if wanted[part].offset > oldest[part]]
                firsts = await asyncio.gather(*map(self._first_arrival, doubtful))
            first_arrivals = dict(zip(doubtful, firsts, strict=True))
            for (part, position), committed in zip(wanted.items(), commits, strict=True):
                is_recreated = (
                    position.offset > ends[part] or first_arrivals.get(part, -math.inf) > position.arrived
                )
                published = committed if committed and committed <= ends[part] and not is_recreated else 0
                self._resume(part, position.offset, oldest[part], published, is_recreated)

    def pause(self, partition: int) -> None:
        self.paused |= {partition} & self.partitions
        self._consumer.pause(*{TopicPartition(self._topic, partition)} & self._consumer.assignment())

    async def poll(self) -> list[PolledBatch[T]]:
        if self._losses:
            losses, self._losses = self._losses, []
            return losses
        await asyncio.sleep(self._polled_at + GATHER_SECONDS - time.monotonic())
        fetched: defaultdict[TopicPartition, Records] = defaultdict(Records)
        try:
            # During a rebalance `getmany` ignores its timeout. It waits only before taking records.
            with suppress(TimeoutError):
                async with asyncio.timeout(2 * POLL_SECONDS):
                    await self._take(fetched)
        except OffsetOutOfRangeError as error:
            for part in error.args[0]:
                self.pause(part.partition)
        self._polled_at = time.monotonic()
        self._consumer.check_fetcher()
        self._check_topic()
        return [
            batch
            for part, records in fetched.items()
            if part.partition in self.partitions - self.paused
            for batch in self._batches(part.partition, records)
        ]

    async def progress(self, partition: int) -> Progress:
        part = TopicPartition(self._topic, partition)
        if not self._consumer.has_leader(part):
            return Progress(None, stalls.NO_LEADER)
        if partition in self.paused or part not in self._consumer.assignment():
            return Progress(None)
        if (self._consumer.last_poll_timestamp(part) or 0) / 1000 < time.time() - SILENCE_SECONDS:
            return Progress(None, stalls.NO_ANSWER)
        stable, end = self._consumer.last_stable_offset(part), self._consumer.highwater(part)
        position = await self._consumer.position(part)
        is_held_back = stable <= position < end
        return Progress(max(0, end - position), stalls.open_transaction(stable) if is_held_back else "")

    async def commit(self, offsets: Mapping[int, int]) -> None:
        # While rebuilding, the group's offset is the only record of what has been published.
        ahead = {
            TopicPartition(self._topic, partition): offset
            for partition, offset in offsets.items()
            if partition in self.partitions - self.paused and offset > self._committed[partition]
        }
        if ahead:
            with self._trying(f"commit the offsets of {self._topic}"):
                async with asyncio.timeout(REQUEST_SECONDS):
                    await self._consumer.commit(ahead)
                for part, offset in ahead.items():
                    self._committed[part.partition] = max(offset, self._committed[part.partition])

    async def _first_arrival(self, part: TopicPartition) -> float:
        """The broker has to unpack the partition's first batch for this, and fails at a bad one."""
        with suppress(CorruptRecordException, UnknownError):
            if first := (await self._consumer.offsets_for_times({part: 0}))[part]:
                return float(first.timestamp / 1000)
        return -math.inf

    def _resume(
        self, part: TopicPartition, offset: int, oldest: int, published: int, is_recreated: bool
    ) -> None:
        self._consumer.seek(part, oldest if is_recreated else max(offset, oldest))
        self._consumer.resume(part)
        self.paused.discard(part.partition)
        self._committed[part.partition] = published
        if is_recreated:
            self._report_loss(part.partition, offset, oldest, "the topic was recreated or cut short")
        elif offset < oldest:
            gone = "the records in between are gone, and boards with no stored state warm up anew"
            self._report_loss(part.partition, offset, oldest, gone)
        if offset < published:
            log.warning("%s:%d: rebuilding state from offset %d to %d", *part, offset, published)

    async def _take(self, taken: defaultdict[TopicPartition, Records]) -> None:
        """In small chunks, since only then is it known how large compressed records are."""
        wait_ms, size = POLL_SECONDS * 1000, 0
        # What is refused or skipped takes no room, but inflating it keeps the heartbeats waiting.
        deadline = time.monotonic() + 2 * POLL_SECONDS
        while size < POLL_BYTES and time.monotonic() < deadline:
            chunk = await self._consumer.getmany(timeout_ms=wait_ms, max_records=PARTS_PER_CHUNK)
            wait_ms = 0
            for part, several in chunk.items():
                for records in several:
                    taken[part].extend(records)
                    size += records.size
            if sum(map(len, chunk.values())) < PARTS_PER_CHUNK:
                return

    def _check_topic(self) -> None:
        """Without its topic a subscription has no partitions, and would look merely idle."""
        if self._consumer.partitions_for_topic(self._topic):
            self._topic_seen_at = self._polled_at
        elif self._polled_at > self._topic_seen_at + MISSING_TOPIC_SECONDS:
            raise BurstwatchError(f"the topic {self._topic} is gone; a restart creates it anew")

    def _batches(self, partition: int, fetched: Records) -> Iterator[PolledBatch[T]]:
        for records, rebuilding in (fetched.take_before(self._committed[partition]), True), (fetched, False):
            if records.payloads or records.refusals:
                batch: PolledBatch[T] = PolledBatch(
                    self._topic, partition, records.offset + 1, rebuilding=rebuilding
                )
                for offset, error, payload in records.refusals:
                    batch.set_aside(error, offset, payload)
                batch.has_producer_times = records.has_producer_times
                batch.decode(self._stream, records.payloads, records.offsets, records.arrivals)
                yield batch

    def _report_loss(self, partition: int, offset: int, oldest: int, cause: str) -> None:
        loss = InvalidRecord("offset_lost", f"going on from offset {oldest} instead of {offset}; {cause}")
        log.error("%s:%d: %s", self._topic, partition, loss)
        batch: PolledBatch[T] = PolledBatch(self._topic, partition, oldest)
        batch.set_aside(loss, offset, b"")
        self._losses.append(batch)

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        """For what is tried again anyway, when the broker is back or the group has settled."""
        try:
            yield
        except (TimeoutError, KafkaError) as error:
            passing = TimeoutError | CommitFailedError | IllegalStateError
            if not isinstance(error, passing) and not getattr(error, "retriable", False):
                raise
            log.warning("could not %s yet: %s", action, type(error).__name__)
