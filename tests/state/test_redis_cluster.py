"""What is particular to a real Redis Cluster. `test_store.py` holds it to the contract."""

import asyncio
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from agents import inbox
from detection.errors import BurstwatchError
from detection.records import Mute
from state.boards import board_table
from state.events import find_topic
from state.lease import Lease
from state.redis import RedisStore
from state.slots import AcrossSlots
from state.store import StoreUnavailable
from streams.kafka.broker import KafkaBroker
from streams.topics import POSTS
from tests.agents.test_history import classify, ids, lived
from tests.chaos.redis_faults import moving_slot

BOARDS = [f"board {{{number}}} ü" for number in range(40)]


@pytest.fixture
async def worker(redis_cluster, prefix):
    async with aclosing(RedisStore(redis_cluster.url, prefix)) as store:
        await store.set_homes(12)
        yield store


@pytest.fixture
async def reader(redis_cluster, prefix):
    """It is given another node, and knows nothing of Kafka."""
    async with aclosing(RedisStore(redis_cluster.nodes[2].url, prefix)) as store:
        yield store


async def test_boards_lie_on_every_node_and_beside_their_leases(redis_cluster, prefix, worker, reader):
    table, home = board_table(BOARDS[0], "days"), KafkaBroker(None, 12, None).home
    assert await reader.read(table) == {}
    with pytest.raises(StoreUnavailable, match="no worker"):
        await reader.write({table: {"x": b"1"}})
    for board in BOARDS:
        lease = await Lease.find(worker, "burst", home(board))
        await lease.take()
        await lease.save({board_table(board, "days"): {"x": board.encode()}}, 1, 1.0)

    keys = [node.ask("KEYS", f"{prefix}:*:board:*").split() for node in redis_cluster.nodes]
    assert min(map(len, keys)) > 5
    assert {key for some in keys for key in some} == {
        f"{prefix}:{{{home(board)}}}:{board_table(board, 'days')}" for board in BOARDS
    }
    assert await reader.read(table) == {"x": BOARDS[0].encode()}


async def test_the_next_owner_completes_a_checkpoint_that_a_dead_worker_began(worker, reader, monkeypatch):
    async def die(*_):
        raise StoreUnavailable

    lease = await Lease.find(worker, "burst", 1)
    with monkeypatch.context() as patch, pytest.raises(StoreUnavailable):
        patch.setattr(AcrossSlots, "_apply", die)
        await lease.save({"boards": {"new": b""}}, 10, 1.0)
    assert await reader.fields("boards") == []

    assert (await Lease.find(reader, "burst", 1)).cursor.offset == 10
    assert await reader.fields("boards") == ["new"]


async def test_the_history_and_the_inbox_are_read_from_any_node(worker, reader):
    await classify(worker, lived("closed", 3), lived("live", 5, change="opened"))
    assert await ids(reader) == ["closed", "live"]
    assert (await find_topic(reader, "closed")).event.change == "closed"

    published, mute = asyncio.Queue(), Mute(term="drill", at=0, until=10)
    await inbox.leave(reader, [mute])
    async with inbox.Inbox(worker, SimpleNamespace(publish=published.put)):
        assert await asyncio.wait_for(published.get(), 60) == {POSTS: [mute]}


async def test_a_slot_can_be_read_while_it_moves_and_is_written_whole(redis_cluster, prefix, worker):
    before, after = ({"burst:7": {"x": value}, "burst:7:erased": {"x": value}} for value in (b"1", b"2"))
    await worker.write(before)
    with moving_slot(redis_cluster, "7") as move:
        await asyncio.to_thread(move, f"{prefix}:{{7}}:burst:7")
        with pytest.raises(StoreUnavailable):
            await worker.write(after)
        assert {table: await worker.read(table) for table in before} == before
    await worker.write(after)
    assert {table: await worker.read(table) for table in after} == after


async def test_keys_that_were_copied_from_a_single_server_are_not_passed_over(redis_cluster, prefix, reader):
    await reader.check()
    redis_cluster.nodes[0].ask("-c", "HSET", f"{prefix}:about", "format", "")
    with pytest.raises(BurstwatchError, match="of a single server"):
        await reader.check()


async def test_one_node_that_may_evict_is_enough_to_be_refused(redis_cluster, reader):
    node = redis_cluster.nodes[1]
    node.ask("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(BurstwatchError, match="noeviction"):
            await reader.check()
    finally:
        node.ask("CONFIG", "SET", "maxmemory", "0", "maxmemory-policy", "noeviction")
