"""aiokafka's consumer, with all that burstwatch needs of it and that has no public option."""

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher

from streams.kafka.records import Batches

fetcher.MemoryRecords = Batches


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    async def start(self) -> None:
        await super().start()
        # By default, once records have waited 0.1 s, aiokafka long-polls the other partitions without theirs,
        # which stalls the busiest partition for half a second.
        self._fetcher._prefetch_backoff = 5

    def has_leader(self, part: TopicPartition) -> bool:
        return self._client.cluster.leader_for_partition(part) not in (None, -1)

    def check_fetcher(self) -> None:
        """Raises what ended the task that fetches. Without it the topic would look merely idle."""
        if self._fetcher.error_future.done():
            self._fetcher.error_future.result()
