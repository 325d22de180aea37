"""All that burstwatch needs of aiokafka's clients and that has no public option."""

import asyncio
import time
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import for_code
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.record.memory_records import MemoryRecords

from streams.kafka.records import Batches, Records

METADATA_SECONDS = 0.1

# Given as a consumer's `value_deserializer`, it marks that consumer as one that wants `Records`.
AS_RECORDS = object()


class PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    """Any other consumer of the process gets aiokafka's own reader and records."""

    def _unpack_records(self) -> Any:
        if self._value_deserializer is not AS_RECORDS:
            self._records: Any = MemoryRecords(bytes(self._records.data))
        return super()._unpack_records()

    def _consumer_record(self, part: TopicPartition, records: Records) -> Any:
        if self._value_deserializer is not AS_RECORDS:
            return super()._consumer_record(part, records)
        # A fetch brings whole batches, wherever it was asked to begin.
        records.take_before(self.next_fetch_offset)
        return records


fetcher.MemoryRecords, fetcher.PartitionRecords = Batches, PartitionRecords


def pace_metadata(client: AIOKafkaClient) -> None:
    """While a partition has no leader, a client would ask for one without a pause."""
    update, due = client._metadata_update, 0.0

    async def paced(*arguments: Any) -> Any:
        nonlocal due
        await asyncio.sleep(due - time.monotonic())
        due = time.monotonic() + METADATA_SECONDS
        return await update(*arguments)

    client._metadata_update = paced


def raise_group_errors(coordinator: GroupCoordinator) -> None:
    """aiokafka overlooks an error for the whole group, and takes a restarting broker's for "no commits"."""
    send = coordinator._send_req

    async def checked(request: Any) -> Any:
        response = await send(request)
        if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
            coordinator.coordinator_dead()
            raise for_code(code)()
        return response

    coordinator._send_req = checked


class AllToOne(RoundRobinPartitionAssignor):  # type: ignore[misc]
    """For a stream that must have one reader, even if someone else made its topic with more partitions.

    It keeps the name of its base, so that it can join a group of workers of an earlier release.
    """

    @classmethod
    def assign(cls, cluster: Any, members: dict[str, Any]) -> Any:
        nothing, first = ConsumerProtocolMemberAssignment(cls.version, [], b""), min(members)
        return dict.fromkeys(members, nothing) | super().assign(cluster, {first: members[first]})


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """It gives `Records` where aiokafka's gives a record."""

    def __init__(self, *topics: str, **options: Any) -> None:
        super().__init__(*topics, **options, value_deserializer=AS_RECORDS)

    async def start(self) -> None:
        await super().start()
        # By default, once records have waited 0.1 s, aiokafka long-polls the other partitions without theirs,
        # which stalls the busiest partition for half a second.
        self._fetcher._prefetch_backoff = 5
        pace_metadata(self._client)
        if isinstance(self._coordinator, GroupCoordinator):
            raise_group_errors(self._coordinator)

    def has_leader(self, part: TopicPartition) -> bool:
        return self._client.cluster.leader_for_partition(part) not in (None, -1)

    def check_fetcher(self) -> None:
        """Raises what ended the task that fetches. Without it the topic would look merely idle."""
        if self._fetcher.error_future.done():
            self._fetcher.error_future.result()
