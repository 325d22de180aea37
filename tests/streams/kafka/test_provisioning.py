import asyncio

import pytest
from aiokafka.admin import NewTopic
from msgspec.structs import replace

from burstwatch.checks.servers import check_kafka
from burstwatch.runtime.servers import kafka_cluster, open_kafka
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from scripts.services import KafkaCluster
from streams.kafka.provisioning import dry_run
from streams.topics import EVENTS


@pytest.fixture
def settings(kafka_address, prefix):
    return Settings(kafka=kafka_address, prefix=prefix, partitions=2)


async def create(settings, name, partitions, **configs):
    async with kafka_cluster(settings).admin() as admin:
        configs = {key.replace("_", "."): value for key, value in configs.items()}
        await admin.create_topics(
            [NewTopic(f"{settings.prefix}.{name}", partitions, 1, topic_configs=configs)]
        )
        while f"{settings.prefix}.{name}" not in await admin.list_topics():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("name", "configs", "complaint"),
    [("posts", {"cleanup_policy": "compact"}, "is compacted"), ("bursty-terms", {}, "at least 2 partitions")],
)
async def test_check_fails_a_topic_that_cannot_serve(settings, name, configs, complaint):
    await create(settings, name, 1, **configs)
    with pytest.raises(BurstwatchError, match=complaint):
        await check_kafka(settings, [])


async def test_more_replicas_than_brokers_are_refused(settings):
    with pytest.raises(BurstwatchError, match=r"(?i)replication factor"):
        await check_kafka(replace(settings, kafka_replicas=50), [])


async def test_one_reader_gets_all_events_even_if_their_topic_has_several_partitions(settings):
    await create(settings, EVENTS.name, 3)
    async with open_kafka(settings) as one, open_kafka(settings) as other, asyncio.timeout(60):
        subscriptions = [await broker.subscribe(EVENTS, "test") for broker in (one, other)]
        while not all(subscription.has_joined for subscription in subscriptions):
            await asyncio.gather(*(subscription.poll() for subscription in subscriptions))
    assert sorted(len(subscription.partitions) for subscription in subscriptions) == [0, 3]


@pytest.mark.chaos
async def test_on_three_brokers_topics_get_three_replicas_and_check_names_those_with_fewer(new_server):
    async def replicas(settings):
        async with open_kafka(settings):
            await asyncio.sleep(1)
        plan, warnings = await dry_run(kafka_cluster(settings))
        return set(plan.present.values()), warnings

    with new_server(KafkaCluster, 3) as kafka:
        settings = Settings(kafka=kafka.address, partitions=2)
        assert await replicas(settings) == ({3}, [])
        assert await replicas(replace(settings, prefix="two", kafka_replicas=2)) == ({2}, [])
        await create(theirs := replace(settings, prefix="theirs"), "posts", 2)
        counts, (few, clocks) = await replicas(theirs)
    assert counts == {1, 3}
    assert "fewer than 3 replicas, so a lost broker may lose records: theirs.posts;" in few
    assert "LogAppendTime" in clocks
