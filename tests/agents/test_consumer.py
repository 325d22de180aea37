"""One consumer on a real broker, with a processor that passes each post on as it is."""

import asyncio
from contextlib import aclosing

import pytest
from aiokafka import AIOKafkaProducer
from msgspec import msgpack

from agents.consumer import UNPUBLISHED, Consumer
from agents.processor import Processor
from burstwatch.runtime.servers import open_kafka
from burstwatch.settings import Settings
from detection.records import Post
from state.lease import Cursor, Lease
from state.sqlite import SqliteStore
from streams.codec import encode_record
from streams.topics import POSTS


class Relay(Processor):
    async def load(self):
        pass

    async def process(self, batch):
        return {POSTS: batch.records}

    def snapshot(self):
        return lambda: asyncio.sleep(0, {})


class Outlet:
    """In place of the broker that is published to. It takes the board "slow" only once it is opened."""

    def __init__(self, broker):
        self.subscribe = broker.subscribe
        self.taken, self.opened = [], asyncio.Event()

    async def publish(self, outgoing, caused_at):
        if any(post.board == "slow" for post in outgoing[POSTS]):
            await self.opened.wait()
        self.taken += [post.id for post in outgoing[POSTS]]


class Scene:
    def __init__(self, broker, store, producer, topic):
        self.store, self.producer, self.topic = store, producer, topic
        self.outlet = Outlet(broker)
        self.consumer = Consumer("relay", POSTS, self.outlet, store, lambda _: Relay(), storing=False)

    async def send(self, partition, board, name):
        payload = encode_record(Post(name, board, 0.0, "words"))
        await self.producer.send_and_wait(self.topic, payload, partition=partition)

    async def work_until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await self.consumer.handle(await self.consumer.poll())

    async def checkpoint(self):
        await self.consumer.checkpoint()
        return [(await Lease.find(self.store, "relay", part)).cursor.offset for part in (0, 1)]


@pytest.fixture
async def scene(kafka_address, prefix, monkeypatch):
    monkeypatch.setattr("agents.consumer.PUBLISH_SECONDS", 0.1)
    monkeypatch.setattr("streams.broker.STALL_SECONDS", 0)
    async with (
        open_kafka(Settings(kafka=kafka_address, prefix=prefix, partitions=2)) as broker,
        aclosing(SqliteStore()) as store,
        AIOKafkaProducer(bootstrap_servers=kafka_address) as producer,
    ):
        scene = Scene(broker, store, producer, f"{prefix}.posts")
        async with scene.consumer:
            yield scene


async def test_a_partition_whose_messages_wait_holds_up_no_other_and_is_not_checkpointed(scene):
    await scene.send(0, "slow", "first")
    await scene.work_until(
        lambda: scene.consumer.stalls.lasting == [f"relay is stalled on partition 0: {UNPUBLISHED}"]
    )
    await scene.send(0, "quick", "second")
    await scene.send(1, "quick", "other")
    await scene.work_until(lambda: scene.outlet.taken)
    assert await scene.checkpoint() == [0, 1]

    scene.outlet.opened.set()
    await scene.work_until(lambda: len(scene.outlet.taken) == 3 and not scene.consumer.stalls.lasting)
    assert scene.outlet.taken == ["other", "first", "second"]
    assert await scene.checkpoint() == [2, 1]


@pytest.mark.parametrize("step", ["load", "process", "snapshot"])
async def test_state_that_goes_while_it_is_read_makes_the_agent_start_again(scene, monkeypatch, step):
    async def emptied(*_):
        monkeypatch.setattr(Relay, step, sound)
        await scene.store.write({f"relay:{part}:lease": {"cursor": other} for part in (0, 1)})
        raise KeyError("topics")

    sound, other = getattr(Relay, step), msgpack.encode(Cursor(owner="another"))
    monkeypatch.setattr("agents.assignment.CONFLICT_SECONDS", 0)
    monkeypatch.setattr(Relay, step, (lambda _: emptied) if step == "snapshot" else emptied)
    await scene.send(0, "quick", "first")
    await scene.work_until(lambda: scene.outlet.taken)
    await scene.checkpoint()
    partitions = scene.consumer.assignment.partitions
    await scene.work_until(lambda: 0 in partitions and partitions[0].position.offset)
    assert getattr(Relay, step) is sound
    assert (await scene.checkpoint())[0] == 1


async def test_an_error_in_the_checkpoint_before_a_handover_crashes_the_consumer(
    scene, kafka_address, prefix, monkeypatch
):
    await scene.send(0, "quick", "first")
    await scene.work_until(lambda: scene.outlet.taken)
    monkeypatch.setattr(Relay, "snapshot", lambda _: 1 / 0)
    async with open_kafka(Settings(kafka=kafka_address, prefix=prefix)) as newcomer:
        await newcomer.subscribe(POSTS, "relay")
        await scene.work_until(lambda: scene.consumer.crashed)
    assert isinstance(scene.consumer.crash_reason, ZeroDivisionError)
