"""Offsets that are gone, on a real broker."""

import asyncio
import time
from contextlib import aclosing

import pytest
from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions, NewTopic, RecordsToDelete
from aiokafka.protocol.commit import OffsetFetchRequest

from agents.burst import BurstProcessor
from burstwatch.runtime.servers import open_kafka
from burstwatch.settings import Settings
from detection.detector import Detector
from detection.errors import BurstwatchError
from detection.records import Post
from state.sqlite import SqliteStore
from streams.broker import ReadPosition
from streams.kafka import subscription as kafka_subscription
from streams.topics import DEAD_LETTERS, POSTS


@pytest.fixture
def settings(kafka_address, prefix):
    return Settings(kafka=kafka_address, prefix=prefix, partitions=1)


@pytest.fixture
async def admin(kafka_address):
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka_address)
    await admin.start()
    yield admin
    await admin.close()


def posts(count):
    return {POSTS: [Post(f"{number}", "b", 0.0, "words") for number in range(count)]}


async def read(subscription, offset, arrived, end):
    """The offsets and dead letters up to `end`, for a reader whose state stands at `offset`."""
    batches = []
    async with asyncio.timeout(120):
        while not batches or batches[-1].end < end:
            if subscription.paused:
                await subscription.seek({0: ReadPosition(offset, arrived)})
            batches += await subscription.poll()
    reasons = [letter.reason for batch in batches for letter in batch.dead_letters]
    return [offset for batch in batches for offset in batch.offsets], reasons


async def test_records_lost_to_retention_are_reported(settings, admin):
    async with open_kafka(settings) as broker:
        await broker.publish(posts(10))
        await admin.delete_records({TopicPartition(f"{settings.prefix}.posts", 0): RecordsToDelete(7)})
        offsets, (reason,) = await read(await broker.subscribe(POSTS, "test"), 3, 0, end=10)

    assert offsets == [7, 8, 9]
    assert reason.startswith("offset_lost: going on from offset 7 instead of 3")
    assert "warm up anew" in reason


@pytest.mark.parametrize("stored_offset", [2, 50])
async def test_a_recreated_topic_is_reported_and_read_from_its_start(settings, stored_offset):
    """The state is from before the topic's first record, whether or not the topic has outgrown it."""
    async with open_kafka(settings) as broker:
        await broker.publish(posts(4))
        offsets, (reason,) = await read(await broker.subscribe(POSTS, "test"), stored_offset, 1e9, end=4)

    assert offsets == [0, 1, 2, 3]
    assert "recreated" in reason


@pytest.mark.parametrize("arrived", [0, 1e9], ids=["only bad records", "timestamps out of order"])
async def test_a_crash_before_the_first_commit_is_not_taken_for_a_recreated_topic(settings, arrived):
    async with open_kafka(settings) as broker:
        await broker.publish(posts(4))
        await read(await broker.subscribe(POSTS, "test"), 0, 0, end=4)
    async with open_kafka(settings) as broker:
        assert await read(await broker.subscribe(POSTS, "test"), 2, arrived, end=4) == ([2, 3], [])


@pytest.mark.parametrize("code", [14, 15, 16], ids=["loading", "no coordinator", "not the coordinator"])
async def test_a_broker_that_cannot_yet_give_the_commits_is_asked_again(settings, monkeypatch, code):
    send, refusals = AIOKafkaClient.send, [code] * 3

    async def refusing(client, node, request, **options):
        response = await send(client, node, request, **options)
        if isinstance(request, OffsetFetchRequest) and refusals:
            response.topics, response.error_code = [], refusals.pop()
        return response

    async with open_kafka(settings) as broker:
        await broker.publish(posts(4))
        await read(await broker.subscribe(POSTS, "test"), 0, 0, end=4)
    monkeypatch.setattr(AIOKafkaClient, "send", refusing)
    async with open_kafka(settings) as broker:
        assert await read(await broker.subscribe(POSTS, "test"), 2, 0, end=4) == ([2, 3], [])
    assert not refusals


async def test_a_deleted_topic_stops_its_feed(settings, admin, monkeypatch):
    monkeypatch.setattr(kafka_subscription, "MISSING_TOPIC_SECONDS", 0)
    async with open_kafka(settings) as broker:
        await broker.publish(posts(1))
        await read(subscription := await broker.subscribe(POSTS, "test"), 0, 0, end=1)
        await admin.delete_topics([f"{settings.prefix}.posts"])
        with pytest.raises(BurstwatchError, match="is gone"):
            await read(subscription, 1, 0, end=2)


async def test_homes_do_not_move_when_partitions_are_added_or_the_setting_changes(settings, admin):
    async with open_kafka(settings):
        await admin.create_partitions({f"{settings.prefix}.posts": NewPartitions(5)})
    async with open_kafka(Settings(kafka=settings.kafka, prefix=settings.prefix, partitions=7)) as broker:
        assert {broker.home(f"board {number}") for number in range(50)} == {0}


async def test_a_message_too_large_for_kafka_becomes_a_dead_letter(settings):
    async with open_kafka(settings) as broker:
        await broker.publish(
            {POSTS: [Post("1", "b", 0.0, "x" * 1_000_000), Post("2", "b", 0.0, "x" * 999_000)]}
        )
        assert b"too_large" in await anext(broker.follow(DEAD_LETTERS, from_start=True))
        assert b'"id":"2"' in await anext(broker.follow(POSTS, from_start=True))


@pytest.mark.parametrize("is_ours", [True, False])
async def test_a_producers_timestamp_does_not_count_as_the_start_of_a_silence(settings, admin, is_ours):
    """Otherwise a tick would carry a board from the middle of its history to the present."""
    if not is_ours:
        await admin.create_topics([NewTopic(f"{settings.prefix}.posts", 1, 1)])
    async with open_kafka(settings) as broker, aclosing(SqliteStore()) as store:
        await broker.publish({POSTS: [Post("1", "b", 1e9, "words")]}, caused_at=1e9)
        subscription = await broker.subscribe(POSTS, "test")
        while not (batches := await subscription.poll()):
            if subscription.paused:
                await subscription.seek({0: ReadPosition(0, 0)})
        burst = BurstProcessor(0, Detector(settings.of), broker, store, ticks=True)
        await burst.process(batches[0])

        assert await burst.caught_up(time.time()) == {POSTS: []}
