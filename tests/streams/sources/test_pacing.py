import asyncio
import time
from collections import Counter
from contextlib import aclosing

import pytest

from streams.sources.client import SourceClient
from streams.sources.pacing import Pace
from streams.sources.runner import check_source
from streams.sources.settings import source_at
from tests.forums import FakeReddit
from tests.streams.sources.polling import Inbox, quick, until


@pytest.mark.parametrize("tells_limit", [True, False])
async def test_sources_that_share_a_limit_get_equal_turns(tells_limit):
    async with FakeReddit(window_seconds=0.05, tells_limit=tells_limit) as reddit:
        sources = [quick(f"{reddit.url}/r/{name}/comments.rss") for name in "xyz"]
        async with Inbox().running(*sources) as runner:
            await until(lambda: len(reddit.served) >= 10)
    assert list(Counter(reddit.served[:9]).values()) == [3, 3, 3]
    assert min(health.posts for health in runner.health) >= 2
    assert (reddit.throttled == 0) == tells_limit


async def test_check_waits_for_its_turn_and_asks_a_feed_only_once():
    async with FakeReddit(window_seconds=0.1) as reddit:
        for _ in range(2):
            assert (await check_source(quick(f"{reddit.url}/r/a/comments.rss"))).posts == 1
    assert len(reddit.served) == 2


async def test_a_source_that_waits_for_its_turn_is_not_stale():
    async with FakeReddit(window_seconds=100) as reddit:
        sources = [quick(f"{reddit.url}/r/{name}/comments.rss") for name in "xyz"]
        async with Inbox().running(*sources) as runner:
            await until(lambda: runner.health[0].posts)
    assert runner.health[0].stale_at > time.time() + 600


async def test_one_long_wait_does_not_put_off_staleness_for_ever(monkeypatch):
    async with aclosing(SourceClient(source_at("https://forum.example.org"), {})) as client:
        client.pace.hold(200)
        assert client.round_seconds == 200
        an_hour_on = time.monotonic() + 3600
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: an_hour_on)
            assert client.round_seconds < 1


async def test_reddit_is_known_to_allow_one_request_a_minute_without_a_token():
    paces = {}
    addresses = "www.reddit.com/r/a.rss", "old.reddit.com/r/b.rss", "www.reddit.com/r/c.rss?feed=f&user=u"
    first, second, third = (SourceClient(source_at(f"https://{address}"), paces) for address in addresses)
    async with aclosing(first), aclosing(second), aclosing(third):
        assert first.pace is second.pace is not third.pace
        assert third.round_seconds < 1 < 120 <= first.round_seconds


async def test_requests_keep_their_gap_after_a_burst():
    pace, started = Pace(), time.monotonic()

    async def request():
        async with pace.turn(0.0, gap_seconds=0.02, burst=3):
            return time.monotonic() - started

    times = await asyncio.gather(*(request() for _ in range(10)))
    assert all(at >= (number - 3) * 0.02 for number, at in enumerate(times))
