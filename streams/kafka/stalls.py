"""Why Kafka gives nothing from a partition, and a search for such partitions from outside the workers."""

import asyncio
from collections.abc import Collection

from aiokafka import TopicPartition

from streams import broker
from streams.kafka.clients import Consumer
from streams.kafka.cluster import Cluster

NO_LEADER = "it has no leader, so a broker is down"
NO_ANSWER = "Kafka does not answer for it"


def open_transaction(offset: int) -> str:
    return f"a producer's open transaction holds back all from offset {offset}; commit or abort it"


async def stalled_partitions(cluster: Cluster, topics: Collection[str]) -> list[str]:
    """A sentence for each. An open transaction is given STALL_SECONDS to end."""
    options = {**cluster.client_options(), "request_timeout_ms": 10_000}
    with cluster.reaching():
        async with (
            Consumer(*topics, **options, isolation_level="read_committed") as committed,
            Consumer(*topics, **options, isolation_level="read_uncommitted") as written,
        ):
            causes = {part: NO_LEADER for part in committed.assignment() if not committed.has_leader(part)}
            led = list(committed.assignment() - causes.keys())
            # In this order, so that a record that arrives in between does not look held back.
            ends, stable = await written.end_offsets(led), await committed.end_offsets(led)
            held: list[TopicPartition] = [part for part in led if stable[part] < ends[part]]
            if held:
                await asyncio.sleep(broker.STALL_SECONDS)
                later = await committed.end_offsets(held)
                causes |= {
                    part: open_transaction(later[part]) for part in held if later[part] == stable[part]
                }
    return [
        f"{topic}:{partition} is stalled: {cause}" for (topic, partition), cause in sorted(causes.items())
    ]
