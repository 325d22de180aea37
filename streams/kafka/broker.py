"""Publishing to Kafka, a batch at a time."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.partitioner import murmur2

from streams.broker import Messages
from streams.codec import MAX_RECORD_BYTES, InvalidRecord
from streams.files.json_records import RecordReader
from streams.kafka.clients import AllToOne, Consumer, pace_metadata
from streams.kafka.cluster import Cluster
from streams.kafka.provisioning import create_topics
from streams.kafka.subscription import KafkaSubscription
from streams.topics import DEAD_LETTERS, POSTS, Stream, T

log = logging.getLogger(__name__)

# How long a publisher waits for a partition to have a leader again, before the process gives up.
PATIENCE_MS = 120_000
STOP_SECONDS = 4


@asynccontextmanager
async def connect(cluster: Cluster, stored_homes: int = 0) -> AsyncIterator["KafkaBroker"]:
    """Creates the topics if need be. Kafka's errors, also those in the block, become BurstwatchError."""
    with cluster.reaching():
        homes = await create_topics(cluster, stored_homes)
        producer = AIOKafkaProducer(
            **cluster.client_options(),
            enable_idempotence=True,
            # aiokafka runs lz4 at its slowest level.
            compression_type="snappy",
            max_batch_size=512 * 1024,
            request_timeout_ms=PATIENCE_MS,
        )
        broker = KafkaBroker(cluster, homes, producer)
        try:
            await producer.start()
            pace_metadata(producer.client)
            yield broker
        finally:
            await broker.stop()


class KafkaBroker:
    def __init__(self, cluster: Cluster, homes: int, producer: AIOKafkaProducer) -> None:
        self._cluster = cluster
        self.homes = homes
        self._producer = producer
        self._consumers: list[Consumer] = []

    async def stop(self) -> None:
        """A client that cannot reach the broker would wait for it without end."""
        stops = [asyncio.create_task(client.stop()) for client in (self._producer, *self._consumers)]
        await asyncio.wait(stops, timeout=STOP_SECONDS)

    def home(self, board: str) -> int:
        return _java_hash(board) % self.homes

    async def subscribe(self, stream: Stream[T], group: str) -> KafkaSubscription[T]:
        consumer = await self._consumer(
            group_id=self._cluster.group(group),
            partition_assignment_strategy=[RoundRobinPartitionAssignor if stream.sharded else AllToOne],
            # An automatic reset would skip lost records in silence.
            auto_offset_reset="none",
            session_timeout_ms=8_000,
            heartbeat_interval_ms=1_000,
            rebalance_timeout_ms=30_000,
            max_partition_fetch_bytes=4 << 20,
            fetch_max_bytes=8 << 20,
        )
        if stream is POSTS:
            reader: Any = RecordReader(self._cluster.fields)
            stream = replace(stream, decode=reader.decode, decode_all=reader.decode_all)
        return KafkaSubscription(consumer, stream, self._cluster.topic(stream))

    async def follow(self, stream: Stream[Any], *, from_start: bool) -> AsyncIterator[bytes]:
        """The messages of a stream as they come, outside any group."""
        reset = "earliest" if from_start else "latest"
        topic = self._cluster.topic(stream)
        async for records in await self._consumer(topic, auto_offset_reset=reset):
            for refusal in records.refusals:
                log.warning("%s: skipped offset %d: %s", topic, refusal.offset, refusal.error)
            for payload in records.payloads:
                yield payload

    async def publish(self, outgoing: Messages, caused_at: float | None = None) -> None:
        timestamp_ms = int(caused_at * 1000) if caused_at else None
        sends, oversized = [], []
        for stream, messages in outgoing.items():
            topic = self._cluster.topic(stream)
            partitions = defaultdict(list)
            for message in messages:
                key = message.source if stream is DEAD_LETTERS else message.board
                payload = stream.encode(message)
                if len(payload) > MAX_RECORD_BYTES:
                    error = InvalidRecord(
                        "too_large", f"{len(payload)} bytes; the limit is {MAX_RECORD_BYTES}"
                    )
                    oversized.append(error.dead_letter(topic, key, payload))
                else:
                    partitions[self.home(key) if stream.sharded else 0].append((key.encode(), payload))
            sends += [self._send(topic, *partition, timestamp_ms) for partition in partitions.items()]
        await asyncio.gather(*sends)
        if oversized:
            await self.publish({DEAD_LETTERS: oversized})

    async def _send(
        self, topic: str, partition: int, messages: Sequence[tuple[bytes, bytes]], timestamp_ms: int | None
    ) -> None:
        batch = self._producer.create_batch()
        for key, value in messages:
            if batch.append(key=key, value=value, timestamp=timestamp_ms) is None:
                await (await self._producer.send_batch(batch, topic, partition=partition))
                batch = self._producer.create_batch()
                batch.append(key=key, value=value, timestamp=timestamp_ms)
        await (await self._producer.send_batch(batch, topic, partition=partition))

    async def _consumer(self, *topics: str, **options: Any) -> Consumer:
        consumer = Consumer(
            *topics,
            **self._cluster.client_options(),
            **options,
            enable_auto_commit=False,
            isolation_level="read_committed",
        )
        self._consumers.append(consumer)
        await consumer.start()
        return consumer


@lru_cache(maxsize=1 << 16)
def _java_hash(board: str) -> int:
    return int(murmur2(board.encode())) & 0x7FFFFFFF
