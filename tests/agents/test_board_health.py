import asyncio
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from prometheus_client import REGISTRY

from agents import board_health
from agents.board_health import BoardWatch
from agents.burst import BurstProcessor
from agents.notifier.outbox import Outbox
from agents.notifier.settings import NotifySettings
from burstwatch.runtime.running import embedded
from burstwatch.settings import Settings
from burstwatch.web.status import read_live
from detection.records import DAY, HOUR, Forget, Post
from state.health import SourceReport, read_board_health, source_changes, take_over
from streams.topics import POSTS

SILENT = "burstwatch_board_silent_timestamp_seconds"


def posts(board, since, until):
    """Four an hour, so that five hours of silence are news."""
    return [Post(str(at), board, at, "hello") for at in np.arange(since, until, HOUR / 4).round().tolist()]


@asynccontextmanager
async def watching(folder, **notify):
    async with embedded(Settings(state=str(folder / "state.sqlite"))) as (pipeline, broker):
        started, store = asyncio.Event(), pipeline.store

        async def stay():
            started.set()
            await asyncio.Future()

        async def send(records):
            await broker.publish({POSTS: records})
            await broker.drain()
            await pipeline.checkpoint()

        async def notices(after=0.0, has_backlog=False):
            """As a worker that has just started finds them, so many seconds from now."""
            watch = BoardWatch(pipeline, NotifySettings(to=("chat",), **notify))
            for seconds in 0, 30, 60:
                for burst in pipeline.processors(BurstProcessor):
                    burst.caught_up_at = time.monotonic() - 60 * has_backlog
                await watch.look(time.time() + after + seconds)
            found = (await read_live(store, [], time.time())).status.notices
            return [(notice.kind, *notice.boards) for notice in found]

        task = asyncio.create_task(pipeline.run(stay))
        await started.wait()
        yield SimpleNamespace(send=send, notices=notices, store=store, told=Outbox(store, "chat").read)
        pipeline.request_stop()
        await task


@pytest.fixture(autouse=True)
def reports_last(monkeypatch):
    monkeypatch.setattr(board_health, "REPORTED_SECONDS", DAY)


async def report(store, state="current"):
    now = time.time()
    found = SourceReport(
        poller="watch", reported_at=now, state=state, boards=["a"], answered_at=now, error=None
    )
    await store.write(source_changes({"forum": found}))


async def test_a_silent_board_is_told_once_though_its_source_answers_and_until_it_has_posts(tmp_path):
    async with watching(tmp_path) as watch:
        now = time.time()
        await watch.send(past := posts("a", now - 15 * DAY, now - 6 * HOUR))
        await report(watch.store, "failing")
        assert await watch.notices() == [("failing", "a")] and not await watch.told()
        await report(watch.store)
        assert await watch.notices() == [("silent", "a")]
        assert REGISTRY.get_sample_value(SILENT, {"board": "a"}) == past[-1].created_at
        [entry] = await watch.told()
        assert entry.notification.title.startswith("No post on a since")
        await Outbox(watch.store, "chat").remove(entry)
        assert await watch.notices() == [("silent", "a")] and not await watch.told()

        await watch.send([Post("back", "a", now, "hello")])
        assert await watch.notices() == []
        assert REGISTRY.get_sample_value(SILENT, {"board": "a"}) is None


async def test_a_backlog_and_history_are_not_silence_and_a_muted_board_tells_nobody(tmp_path):
    async with watching(tmp_path, mute_boards=("a",)) as watch:
        now = time.time()
        await watch.send(posts("a", now - 15 * DAY, now) + posts("old", now - 20 * DAY, now - 9 * DAY))
        assert await watch.notices(6 * HOUR, has_backlog=True) == [
            ("catching_up", "a"),
            ("catching_up", "old"),
        ]
        assert await watch.notices(4 * HOUR) == [("behind", "old")]
        assert await watch.notices(6 * HOUR) == [("silent", "a"), ("behind", "old")]
        assert not await watch.told()
        await watch.send([Forget("a"), Forget("old")])
        assert await read_board_health(watch.store) == {}


async def test_posts_that_come_in_batches_are_taken_for_silence_only_once(tmp_path):
    async with watching(tmp_path) as watch:
        now = time.time()
        await watch.send(posts("a", now - 15 * DAY, now - 12 * HOUR))
        await report(watch.store)
        assert await watch.notices() == [("silent", "a")]
        await watch.send(posts("a", now - 12 * HOUR, now - 6 * HOUR))
        assert await watch.notices() == []


async def test_a_board_whose_posts_come_late_is_behind_before_it_is_silent(tmp_path):
    async with watching(tmp_path) as watch:
        now = time.time()
        await watch.send(posts("a", now - 15 * DAY, now - DAY))
        assert await watch.notices() == [("behind", "a")] and not await watch.told()
        assert await watch.notices(6 * HOUR) == [("silent", "a")]


async def test_a_board_whose_source_was_removed_is_not_missed(tmp_path):
    async with watching(tmp_path) as watch:
        now = time.time()
        await watch.send(posts("a", now - 15 * DAY, now - 6 * HOUR))
        await report(watch.store)
        assert await watch.notices() == [("silent", "a")]
        await take_over(watch.store, "watch", {}, now)
        assert await watch.notices(DAY) == []
        assert (await read_live(watch.store, [], now)).status.unwatched == ["a"]
        await watch.send([Post("other", "a", now + 1, "From another producer")])
        await watch.notices()
        assert (await read_live(watch.store, [], now)).status.unwatched == []
