"""What the burst agent does while no backlog waits, on clocks that the tests move."""

import time
from contextlib import aclosing
from types import SimpleNamespace

import pytest

from agents.burst import BurstProcessor
from agents.catching_up import CatchingUp
from agents.wall_clock import DOUBT_SECONDS, present
from detection.records import DAY, HOUR, Forget, Post
from state.boards import BoardListing, mark_current
from state.live_from import clear_live_from, read_live_from, write_live_from
from state.sqlite import SqliteStore
from streams.broker import PolledBatch
from streams.local import LocalBroker
from streams.topics import POSTS
from tests.boards import detector


class Worker:
    def __init__(self, store, clocks):
        self.store, self.clocks = store, clocks
        self.processor = BurstProcessor(0, detector(), LocalBroker(), store, ticks=True)

    async def take(self, record):
        await self.processor.process(PolledBatch("posts", 0, 1, [record], [0], [time.time()]))

    async def post(self, age):
        """Returns its time."""
        at = float(int(time.time() - age))
        await self.take(Post(f"{at}", "b", at, "words"))
        return at

    async def idle(self, seconds):
        """Returns the ticks."""
        ticks = []
        for _ in range(seconds):
            self.clocks.wait(1)
            ticks += (await self.processor.caught_up(time.time()))[POSTS]
        return ticks

    async def live_from(self):
        return (await read_live_from(self.store, ["b"])).get("b")


@pytest.fixture
async def worker(clocks):
    async with aclosing(SqliteStore()) as store:
        yield Worker(store, clocks)


async def test_a_board_catches_up_once_when_its_clock_stops_racing(worker):
    for hours in range(30, 25, -1):
        last = await worker.post(hours * HOUR)
        await worker.idle(1)
    assert await worker.live_from() is None
    await worker.idle(1)
    await worker.post(HOUR)
    await worker.idle(3)
    assert await worker.live_from() == last


async def test_a_board_catches_up_while_its_posts_keep_coming(worker):
    for _ in range(3):
        await worker.post(5 * HOUR)
        await worker.idle(1)
    assert await worker.live_from()


async def test_one_slow_batch_is_no_pause(worker):
    await worker.post(DAY)
    worker.clocks.wait(5)
    await worker.idle(1)
    assert await worker.live_from() is None


async def test_a_pause_in_old_history_is_not_its_end(worker):
    await worker.post(3 * DAY)
    await worker.idle(3)
    assert await worker.live_from() is None


async def test_a_polled_board_waits_for_its_source(worker):
    await mark_current(worker.store, ["b"], until=0)
    last = await worker.post(HOUR)
    await worker.idle(3)
    assert await worker.live_from() is None
    await mark_current(worker.store, ["b"], until=time.time() + 60)
    await worker.idle(1)
    assert await worker.live_from() == last


async def test_a_board_catches_up_anew_after_more_history(worker):
    await worker.post(DAY)
    await worker.idle(2)
    await clear_live_from(worker.store, ["b"])
    last = await worker.post(HOUR)
    await worker.idle(2)
    assert await worker.live_from() == last


async def test_an_erased_board_is_no_longer_caught_up(worker):
    await worker.post(HOUR)
    await worker.idle(2)
    await worker.take(Forget("b"))
    await worker.post(HOUR / 2)
    await worker.idle(1)
    assert await worker.live_from() is None


@pytest.mark.parametrize("age", [HOUR, 3 * DAY])
async def test_an_idle_worker_leaves_the_store_alone(worker, age):
    await worker.post(age)
    await worker.idle(2)
    worker.processor.listed["b"].due = time.time() + DAY
    worker.store._read = worker.store._write = worker.store.fields = None
    await worker.idle(3)


async def test_a_new_owner_records_what_the_last_one_did_not(worker):
    await write_live_from(worker.store, {"erased": 1.0, "elsewhere": 2.0})
    catching_up = CatchingUp(worker.store, lambda board: board != "elsewhere")
    for _ in range(3):
        await catching_up.record({"b": BoardListing(3.0)}, present(time.time()))
        worker.clocks.wait(1)
    assert await read_live_from(worker.store, ["erased", "elsewhere", "b"]) == {"elsewhere": 2.0, "b": 3.0}


@pytest.mark.parametrize(("behind", "expected"), [(5 * HOUR, {"b": 1000.0}), (9 * DAY, {})])
async def test_it_does_not_stay_ahead_of_a_clock_that_goes_back(worker, behind, expected):
    await write_live_from(worker.store, {"b": 9000.0})
    catching_up = CatchingUp(worker.store, lambda _: True)
    for clock in 9000.0, 1000.0:
        catching_up.note("b", SimpleNamespace(clock=clock))
    await catching_up.record({"b": BoardListing(1000.0, behind)}, present(time.time()))
    assert await read_live_from(worker.store, ["b"]) == expected


@pytest.mark.parametrize("days", [2, 365])
async def test_a_jump_of_the_wall_clock_brings_ticks_only_if_it_lasts(worker, days):
    await worker.post(0)
    worker.clocks.jump(days * DAY)
    assert await worker.idle(6) == []
    worker.clocks.wait(DOUBT_SECONDS)
    assert await worker.idle(1)


async def test_a_post_that_arrives_during_a_jump_holds_up_neither_ticks_nor_pages(worker):
    worker.clocks.jump(365 * DAY)
    last = await worker.post(365 * DAY + HOUR)
    await worker.idle(6)
    worker.clocks.jump(-365 * DAY)
    await worker.idle(1)
    assert await worker.live_from() == last
    worker.clocks.wait(DAY)
    (tick,) = await worker.idle(1)
    assert tick.at == pytest.approx(last + DAY, abs=10)
