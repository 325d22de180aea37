import asyncio
import time
from contextlib import aclosing, asynccontextmanager

import pytest

from agents import polling
from agents.app import App
from agents.notifier.outbox import Outbox
from agents.polling import Polling
from burstwatch.web.status import read_live
from detection.records import DAY
from state.boards import FRESHNESS, mark_current, stale_boards
from state.live_from import read_live_from, write_live_from
from state.store import StoreUnavailable
from streams.sources import health
from tests.agents.shaky import ShakyStore
from tests.embedded import in_background
from tests.forums import FakeDiscourse
from tests.streams.sources.polling import quick, until


@pytest.fixture
async def store(monkeypatch):
    monkeypatch.setattr(polling, "REPORT_SECONDS", 0.005)
    async with aclosing(ShakyStore()) as store:
        yield store


@pytest.fixture
async def forum():
    async with FakeDiscourse() as forum:
        yield forum


@asynccontextmanager
async def running(forum, store, *others, name="watch"):
    """Yields the ids that are published."""
    published = []

    async def publish(posts):
        published.extend(post.id for post in posts)

    sources = [quick(its.url) for its in (forum, *others)]
    async with in_background(polling_app(sources, store, publish, ["chat"], name)):
        yield published


def polling_app(*arguments):
    app = App()
    app.service(Polling(*arguments))
    return app


async def some_polls(forum):
    enough = len(forum.requests) + 3
    await until(lambda: len(forum.requests) > enough)


async def test_polling_goes_on_while_the_store_is_away_and_then_saves_its_cursor(forum, store):
    forum.write()
    store.writes_left = 0
    async with running(forum, store) as first:
        await some_polls(forum)
        store.writes_left = 10_000
        await some_polls(forum)
    forum.write()
    async with running(forum, store) as second:
        await some_polls(forum)
    assert (first, second) == (["1"], ["2"])


async def test_a_board_is_stale_before_its_first_post_goes_out(forum, store):
    async def publish(posts):
        assert await stale_boards(store, [posts[0].board], time.time())
        raise StoreUnavailable("the journal is full")

    forum.write()
    with pytest.raises(StoreUnavailable, match="full"):
        await polling_app([quick(forum.url)], store, publish, []).run()
    assert await store.read(polling.CURSORS) == {}


async def test_a_board_stays_stale_when_the_store_is_emptied(forum, store):
    board = forum.url.removeprefix("http://")
    async with running(forum, store):
        await some_polls(forum)
        forum.faults += [503] * 1000
        await some_polls(forum)
        await store.write({FRESHNESS: {board: None}})
        await some_polls(forum)
    assert await stale_boards(store, [board], time.time()) == {board}


async def test_a_dead_source_is_announced_once(forum, store, monkeypatch):
    monkeypatch.setattr(polling, "DEAD_AFTER_SECONDS", 0.05)
    monkeypatch.setattr(health, "MIN_STALE_SECONDS", 0)
    outbox = Outbox(store, "chat")
    forum.faults += [503] * 1000
    async with running(forum, store):
        await some_polls(forum)
        await some_polls(forum)
        [entry] = await outbox.read()
        await outbox.remove(entry)
        await asyncio.sleep(0.05)
    assert entry.notification.title.startswith("No news from 127.0.0.1")
    assert await outbox.read() == []


async def test_a_jump_of_the_wall_clock_does_not_make_a_source_dead(forum, store, clocks):
    forum.faults += [503] * 1000
    async with running(forum, store):
        await some_polls(forum)
        clocks.jump(2 * DAY)
        await some_polls(forum)
    assert await Outbox(store, "chat").read() == []


async def test_only_what_comes_after_a_start_or_a_stale_spell_is_history(forum, store, clocks):
    board = forum.url.removeprefix("http://")

    async def is_history(published):
        await write_live_from(store, {board: 1.0})
        post = forum.write()
        await until(lambda: str(post["id"]) in published)
        await some_polls(forum)
        return not await read_live_from(store, [board])

    async with running(forum, store) as published:
        assert await is_history(published)
        assert not await is_history(published)
        forum.faults += [503] * 1000
        await some_polls(forum)
        clocks.wait(60)
        forum.faults.clear()
        assert await is_history(published)
        assert not await is_history(published)


async def notices(store, after=0):
    found = (await read_live(store, [], time.time() + after)).status.notices
    return [(notice.kind, notice.source) for notice in found]


@pytest.mark.parametrize(
    ("restarted_as", "shares_a_source", "is_removed"),
    [("one", False, True), ("other", True, True), ("other", False, False)],
)
async def test_a_source_that_never_answered_has_a_notice_until_it_is_removed(
    forum, store, restarted_as, shares_a_source, is_removed
):
    async with FakeDiscourse() as dead:
        dead.faults += [503] * 1000
        async with running(dead, store, *[forum] * shares_a_source, name="one"):
            await some_polls(dead)
            await some_polls(dead)
            assert ("failing", quick(dead.url).name) in await notices(store)
    assert ("unpolled", quick(dead.url).name) in await notices(store, after=60)
    async with running(forum, store, name=restarted_as):
        await some_polls(forum)
        assert (quick(dead.url).name not in [source for _, source in await notices(store)]) == is_removed


async def test_the_board_of_a_removed_source_gets_ticks_again(forum, store):
    await mark_current(store, ["gone"], until=0)
    async with running(forum, store):
        await some_polls(forum)
    assert await stale_boards(store, ["gone"], time.time()) == set()
